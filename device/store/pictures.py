"""Pictures and face crops as database columns."""

import json
from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np

from device.faces.crop import Crop
from models.arrays import Image


def jpeg(image: Image, quality: int = 90) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def crop_columns(crop: Crop) -> dict[str, Any]:
    landmarks = json.dumps(crop.landmarks.astype(float).round(2).tolist())
    return {"picture": jpeg(crop.image, 95), "landmarks": landmarks, "confidence": crop.confidence}


def crop_from(row: Mapping[str, Any]) -> Crop:
    image = cv2.imdecode(np.frombuffer(row["picture"], np.uint8), cv2.IMREAD_COLOR)
    assert image is not None, "stored pictures are JPEGs that we encoded"
    return Crop(image, np.array(json.loads(row["landmarks"]), np.float32), row["confidence"])
