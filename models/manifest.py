"""A user's own embedder, described by a small TOML file beside its ONNX file."""

import difflib
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from models.catalogue import ARCFACE_LAYOUT, EmbedderModel, Layout, ModelFile, Point
from models.errors import UserError
from models.fetch import sha256
from models.toml import read_toml


class Manifest(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    file: str
    sha256: str | None = Field(default=None, pattern="^[0-9a-fA-F]{64}$")
    size: int = Field(default=ARCFACE_LAYOUT.size, ge=32, le=512)
    landmarks: tuple[Point, Point, Point, Point, Point] | None = None
    rgb: bool = True
    mean: float = 0.0
    std: float = Field(default=1.0, gt=0)
    threshold: float = Field(gt=0, lt=1)
    threshold_per_tenfold: float = Field(default=EmbedderModel.threshold_per_tenfold, ge=0, lt=1)

    def layout(self) -> Layout:
        scale = self.size / ARCFACE_LAYOUT.size
        return Layout(self.size, self.landmarks or tuple((x * scale, y * scale) for x, y in ARCFACE_LAYOUT.landmarks))


def read_manifest(path: Path) -> EmbedderModel:
    manifest = _parse(path)
    layout, file = manifest.layout(), (path.parent / manifest.file).absolute()
    points = layout.landmarks
    if len(set(points)) < len(points) or not all(0 <= value <= layout.size for point in points for value in point):
        raise UserError(f"{path}: landmarks must be five different points, in pixels from 0 to {layout.size}.")
    if not file.is_file():
        raise UserError(f"{path} names the model file {file}, which does not exist. Put it beside the manifest.")
    return EmbedderModel(
        id=path.stem,
        files=(ModelFile(file.name, (manifest.sha256 or sha256(file)).lower(), path=file),),
        licence="its owner's terms",
        layout=layout,
        **manifest.model_dump(include={"rgb", "mean", "std", "threshold", "threshold_per_tenfold"}),
    )


def _parse(path: Path) -> Manifest:
    try:
        return Manifest.model_validate(read_toml(path))
    except ValidationError as error:
        raise UserError(f"{path}: {_problem(error)}. docs/models.md describes each key.") from error


def _problem(error: ValidationError) -> str:
    # A misspelt key is also a missing one, and the spelling is the more useful of the two to hear about.
    problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    key = str(problem["loc"][0])
    if problem["type"] == "extra_forbidden":
        [nearest] = difflib.get_close_matches(key, Manifest.model_fields, n=1, cutoff=0)
        return f"there is no key {key!r}; the nearest is {nearest!r}"
    if key == "landmarks":
        return "landmarks must be five [x, y] pairs"
    return f"{key}: {problem['msg'].lower()}"
