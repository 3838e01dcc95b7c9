"""From a model's id to something that runs."""

import tempfile
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from models.catalogue import YUNET, Model, embedder_named
from models.detector import Detector
from models.embedder import Embedder
from models.errors import UserError
from models.fetch import Folders, fetch
from models.runtime import CpuNetwork

GRAPH_VERSION = 1
"""Raise it whenever graph preparation changes, so that cached graphs are made again."""


@dataclass(frozen=True)
class Models:
    detector: Detector
    embedder: Embedder
    runtime: str


def load_models(folders: Folders, embedder: str = "auto", accepted_licences: Collection[str] = ()) -> Models:
    model = embedder_named("sface" if embedder == "auto" else embedder)
    if model.needs_consent and model.id not in accepted_licences:
        raise UserError(
            f'{model.id} is licensed for {model.licence}. To accept that, set accepted_licences = ["{model.id}"].'
        )
    detector = Detector(CpuNetwork(prepared_graph(YUNET, folders)))
    graph = prepared_graph(model, folders)
    return Models(detector, Embedder(model, graph.stem, CpuNetwork(graph)), "cpu")


def prepared_graph(model: Model, folders: Folders) -> Path:
    """Prepare the model's graph the first time, and find it in the cache from then on."""
    file, source = fetch(model, folders)
    path = folders.cache / "prepared" / f"{model.id}-{file.sha256[:12]}-v{GRAPH_VERSION}.onnx"
    if not path.exists():
        from models.graphs import prepare

        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            draft = Path(scratch) / path.name
            draft.write_bytes(prepare(model, source).SerializeToString())
            draft.replace(path)
    return path
