"""Pictures and face crops as database columns."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from device.recognition.faces.crop import Crop
from models.arrays import Image


@dataclass(frozen=True, eq=False)
class StoredCrop(Crop):
    """A crop that remembers its JPEG, so that storing it again loses nothing."""

    picture: bytes


def jpeg(image: Image, quality: int = 90) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def picture_digest(picture: bytes) -> str:
    return hashlib.sha256(picture).hexdigest()


def crop_columns(crop: Crop) -> dict[str, Any]:
    landmarks = json.dumps(crop.landmarks.astype(float).round(2).tolist())
    picture = crop.picture if isinstance(crop, StoredCrop) else jpeg(crop.image, 95)
    return {"picture": picture, "landmarks": landmarks, "confidence": crop.confidence}


def crop_from(row: Mapping[str, Any]) -> StoredCrop:
    image = cv2.imdecode(np.frombuffer(row["picture"], np.uint8), cv2.IMREAD_COLOR)
    assert image is not None, "stored pictures are JPEGs that we encoded"
    return StoredCrop(image, np.array(json.loads(row["landmarks"]), np.float32), row["confidence"], row["picture"])


def as_stored(crop: Crop) -> StoredCrop:
    """The crop as it will come back from the database, which is what features are made from."""
    return crop if isinstance(crop, StoredCrop) else crop_from(crop_columns(crop))
