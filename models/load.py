"""From a model's id to something that runs."""

import hashlib
import tempfile
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from models.catalogue import EMBEDDERS, SFACE, YUNET, EmbedderModel, Model, ModelFile
from models.detector import Detector
from models.embedder import Embedder
from models.errors import UserError
from models.fetch import Folders, fetch
from models.runtime import CpuNetwork

GRAPH_VERSION = 2
"""Raise it whenever graph preparation changes, so that cached graphs are made again."""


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
    detector = Detector(CpuNetwork(prepared_graph(YUNET, *fetch(YUNET, folders), folders)))
    file, source = fetch(model, folders)
    network = CpuNetwork(prepared_graph(model, file, source, folders))
    return Models(detector, Embedder(model, fingerprint(model, file), network), "cpu", "no GPU runtime is installed")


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


def fingerprint(model: Model, file: ModelFile) -> str:
    """Names all that decides a model's output: its weights, and the pixels they are given."""
    layout = (model.layout.size, model.layout.landmarks) if isinstance(model, EmbedderModel) else None
    recipe = repr((file.sha256, model.rgb, model.mean, model.std, layout))
    return f"{'own' if file.path else model.id}-{hashlib.sha256(recipe.encode()).hexdigest()[:12]}"


def prepared_graph(model: Model, file: ModelFile, source: Path, folders: Folders) -> Path:
    """Prepare the model's graph the first time, and find it in the cache from then on."""
    path = folders.cache / "prepared" / f"{fingerprint(model, file)}-v{GRAPH_VERSION}.onnx"
    if not path.exists():
        from models.graphs import prepare

        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            draft = Path(scratch) / path.name
            try:
                draft.write_bytes(prepare(model, source).SerializeToString())
                if isinstance(model, EmbedderModel):
                    CpuNetwork(draft).run(np.zeros((1, model.layout.size, model.layout.size, 3), np.uint8))
            except Exception as error:  # onnx, protobuf and ONNX Runtime share no base class
                reason = " ".join(str(error).split())[:200]
                raise UserError(f"{source} is not a usable embedder: {reason}. Check it and its manifest.") from error
            draft.replace(path)
    return path
