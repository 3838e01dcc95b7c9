"""The faces in a photo."""

import cv2
import numpy as np

from device.recognition.faces.align import shrunk
from device.recognition.faces.crop import Crop
from device.recognition.faces.face import Face
from device.recognition.faces.flaws import Flaw, is_covered, main_flaw
from device.recognition.faces.rects import grown, window
from device.recognition.faces.zoom import precise_landmarks
from models.arrays import Image
from models.catalogue import ARCFACE_LAYOUT
from models.detector import Detection, Detector

SEARCH_SIDES = (256, 640, 1280)
"""The detector finds faces of about 10 to 300 pixels, so a photo is searched small first, then larger."""
BORDER = 24
"""Added around the photo, for a face that fills it."""
MIN_CONFIDENCE = 0.7
CROP_SIDE = 224

MIN_WIDTH = 28
MIN_QUALITY = 0.3
MAX_YAW = 60
GOOD_WORTH = 0.8


def detect_faces(
    detector: Detector, photo: Image, min_confidence: float = MIN_CONFIDENCE, sides: tuple[int, ...] = SEARCH_SIDES
) -> list[Detection]:
    """The largest first."""
    faces: list[Detection] = []
    for side in sides:
        scale = min(1.0, side / max(photo.shape))
        small = cv2.copyMakeBorder(shrunk(photo, scale), BORDER, BORDER, BORDER, BORDER, cv2.BORDER_CONSTANT)
        found = detector.detect(small[None], min_confidence)[0]
        faces = [face.moved(1 / scale, (-BORDER / scale, -BORDER / scale)) for face in found] or faces
        if scale == 1 or any(face.rect[3] >= 40 for face in found):
            break
    return sorted(faces, key=lambda face: -face.rect[2] * face.rect[3])


def cut_out(detector: Detector, photo: Image, face: Detection) -> Crop:
    """The face with a margin around it, at no more than CROP_SIDE pixels."""
    rows, columns = window(grown(face.rect, 1.7), photo.shape)
    part = photo[rows, columns]
    scale = min(1.0, CROP_SIDE / max(part.shape))
    image = np.ascontiguousarray(shrunk(part, scale))
    inside = face.moved(scale, (-columns.start * scale, -rows.start * scale))
    return Crop(image, precise_landmarks(detector, image, inside), face.confidence)


def unfit(crop: Crop) -> str | None:
    """Why a face must not be enrolled, if so. Such pictures resemble each other more than they do anyone."""
    face = Face.of(crop, ARCFACE_LAYOUT)
    if face.width < MIN_WIDTH:
        return f"the face is only {face.width:.0f} pixels wide, and at least {MIN_WIDTH} are needed"
    if face.yaw > MAX_YAW:
        return "the face is in profile, and both eyes must show"
    if face.quality < MIN_QUALITY and not is_covered(face):  # a mask is smooth, and would pass for blur
        return "the face is too blurred, dark or noisy"
    return None


def weakness(crop: Crop) -> Flaw | None:
    """Why a face that can be enrolled will be hard to match, if so."""
    face = Face.of(crop, ARCFACE_LAYOUT)
    return "covered" if is_covered(face) else main_flaw(face) if face.worth < GOOD_WORTH else None
