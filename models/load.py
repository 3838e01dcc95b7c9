"""From a model's id to something that runs."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from models.catalogue import EMBEDDERS, SFACE, YUNET, EmbedderModel
from models.detector import Detector
from models.embedder import Embedder
from models.errors import UserError
from models.fetch import Folders
from models.runtime import CpuRuntime
from models.source import Source


@dataclass(frozen=True)
class Models:
    detector: Detector
    embedder: Embedder
    runtime: str
    runtime_reason: str = ""
    """Why that runtime, in one line."""


def load_models(
    folders: Folders, embedder: str = "auto", accepted_licences: Collection[str] = (), runtime: str = "auto"
) -> Models:
    if runtime not in ("auto", "cpu"):
        raise UserError(f"The {runtime} runtime is not available. Set runtime to auto or cpu.")
    model = SFACE if embedder == "auto" else embedder_named(embedder)
    if model.needs_consent and model.id not in accepted_licences:
        raise UserError(
            f'{model.id} is licensed for {model.licence}. To accept that, set accepted_licences = ["{model.id}"].'
        )
    cpu = CpuRuntime()
    detector = Detector(cpu.load(Source.fetch(YUNET, folders)))
    source = Source.fetch(model, folders)
    return Models(detector, Embedder(model, source.fingerprint, cpu.load(source)), "cpu", cpu.description)


def embedder_named(name: str) -> EmbedderModel:
    """An embedder from the catalogue by its id, or a user's own by the path of its manifest."""
    if name in EMBEDDERS:
        return EMBEDDERS[name]
    if not name.endswith(".toml"):
        raise UserError(
            f"There is no embedder called {name!r}. "
            f"Choose from {', '.join(EMBEDDERS)}, or give the path of a .toml manifest for a model of your own."
        )
    from models.manifest import read_manifest

    return read_manifest(Path(name).expanduser())
