"""Which of a pass's pooled faces can stand for a person. The first is the one that is shown for the pass."""

from collections.abc import Iterable, Sequence
from itertools import filterfalse, islice

from device.recognition.faces.crop import Crop
from device.recognition.faces.in_photos import MIN_WIDTH, unfit
from device.recognition.templates.photo_feature import feature_of
from models.embedder import Embedder
from models.errors import UserError

ENROLLED_FACES = 3


def same_faces(embedder: Embedder, shown: Crop, crops: Iterable[Crop]) -> list[Crop]:
    """The first few that are like the one shown. A track that slid from one person to another holds both."""
    feature, least = feature_of(embedder, [shown]), embedder.model.threshold
    alike = (crop for crop in crops if crop is shown or feature_of(embedder, [crop]) @ feature >= least)
    return list(islice(alike, ENROLLED_FACES))


def fit_faces(embedder: Embedder, width: float, pooled: Sequence[Crop]) -> list[Crop]:
    """Stored faces are all enlarged to one size, so only the pass's `width` says how small they really were."""
    return same_faces(embedder, pooled[0], filterfalse(unfit, pooled)) if pooled and width >= MIN_WIDTH else []


def faces_to_enrol(embedder: Embedder, width: float, pooled: Sequence[Crop]) -> list[Crop]:
    if width < MIN_WIDTH:
        raise UserError(f"This face was only {width:.0f} pixels wide. Use a pass from nearer the camera.")
    if not (fit := fit_faces(embedder, width, pooled)):
        raise UserError("No view in this pass is clear enough to enrol. Use another pass, or a photo.")
    return fit
