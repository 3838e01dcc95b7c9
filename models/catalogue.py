"""Every model Doorsight knows, pinned by hash."""

from dataclasses import dataclass
from pathlib import Path

Point = tuple[float, float]


@dataclass(frozen=True)
class ModelFile:
    name: str
    sha256: str
    repository: str | None = None
    """On Hugging Face. A file with none is only ever read from a folder."""
    revision: str | None = None
    subfolder: str | None = None
    path: Path | None = None
    """Set for a user's own model, which is looked for nowhere else."""


@dataclass(frozen=True, kw_only=True)
class Model:
    id: str
    files: tuple[ModelFile, ...]
    """Interchangeable files of one network, the preferred one first."""
    licence: str
    needs_consent: bool = False
    """The licence has to be accepted before the model is used."""
    rgb: bool = False
    mean: float = 0.0
    std: float = 1.0
    """The network takes (pixel - mean) / std, with pixels from 0 to 255."""


@dataclass(frozen=True)
class Layout:
    """Where an embedder wants a face: the side of its square input, and five landmarks in the detector's order."""

    size: int
    landmarks: tuple[Point, ...]


ARCFACE_LAYOUT = Layout(
    112, ((38.2946, 51.6963), (73.5318, 51.5014), (56.0252, 71.7366), (41.5493, 92.3655), (70.7299, 92.2041))
)


@dataclass(frozen=True, kw_only=True)
class EmbedderModel(Model):
    layout: Layout = ARCFACE_LAYOUT
    threshold: float
    """A cautious cosine for a watchlist of one, used until the model is calibrated."""
    threshold_per_tenfold: float = 0.05


YUNET = Model(
    id="yunet",
    licence="MIT",
    files=(
        ModelFile(
            "face_detection_yunet_2023mar.onnx",
            "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
            "opencv/face_detection_yunet",
            "3cc26e7f1014a5ee5d74a42acee58bafc9d0a310",
        ),
    ),
)

SFACE = EmbedderModel(
    id="sface",
    licence="Apache-2.0",
    rgb=True,
    threshold=0.42,
    files=(
        ModelFile(
            "face_recognition_sface_2021dec.onnx",
            "0ba9fbfa01b5270c96627c4ef784da859931e02f04419c829e83484087c34e79",
            "opencv/face_recognition_sface",
            "3d7082438a6e4551e840c9b2bb60b71e8da4b524",
        ),
        ModelFile(
            "face_recognition_sface_2021dec_int8bq.onnx",
            "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
        ),
    ),
)

AURAFACE = EmbedderModel(
    id="auraface-r100",
    licence="Apache-2.0",
    rgb=True,
    mean=127.5,
    std=127.5,
    threshold=0.55,
    files=(
        # Only this file: the others in the repository are for non-commercial use.
        ModelFile(
            "glintr100.onnx",
            "a7933ea5330113b01c9b60351d8f4c33003f145d8470ac5f0e52ee2effe25c60",
            "fal/AuraFace-v1",
            "af6d057c9b0ec4071d4c49c80e3539258798b609",
        ),
    ),
)

ARCFACE = EmbedderModel(
    id="arcface-r50",
    licence="non-commercial research only",
    needs_consent=True,
    rgb=True,
    mean=127.5,
    std=127.5,
    threshold=0.41,
    files=(
        ModelFile(
            "w600k_r50.onnx",
            "4c06341c33c2ca1f86781dab0e829f88ad5b64be9fba56e56bc9ebdefc619e43",
            "public-data/insightface",
            "33c1063c49c785b7652d3fd529f86fa4f149392b",
            "models/buffalo_l",
        ),
    ),
)

EMBEDDERS = {model.id: model for model in (SFACE, AURAFACE, ARCFACE)}
