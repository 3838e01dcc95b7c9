"""Which of a pass's pooled faces can stand for a person."""

from collections.abc import Sequence

from device.recognition.faces.crop import Crop
from device.recognition.faces.in_photos import MIN_WIDTH, unfit
from models.errors import UserError

ENROLLED_FACES = 3


def fit_faces(width: float, pooled: Sequence[Crop]) -> list[Crop]:
    """Stored faces are all enlarged to one size, so only the pass's `width` says how small they really were."""
    return [crop for crop in pooled if not unfit(crop)][:ENROLLED_FACES] if width >= MIN_WIDTH else []


def faces_to_enrol(width: float, pooled: Sequence[Crop]) -> list[Crop]:
    if width < MIN_WIDTH:
        raise UserError(f"This face was only {width:.0f} pixels wide. Use a pass from nearer the camera.")
    if not (fit := fit_faces(width, pooled)):
        raise UserError("No view in this pass is clear enough to enrol. Use another pass, or a photo.")
    return fit
