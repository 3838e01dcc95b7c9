"""Ways to gather each person's faces from a video: by the truth, by a detector, or by the tracker."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from device.faces.crop import Crop
from device.faces.face import Face
from device.templates.evidence import unit
from evaluation.formats.marks import Marks, Picture
from evaluation.memo import remembering
from evaluation.report import Progress
from evaluation.video.passes import Run, names_of
from evaluation.video.truth import crops_at
from models.arrays import Array
from models.load import Models

TRUE, DETECTED, TRACKED = "true", "detected", "tracked"

Named = Mapping[int, Sequence[tuple[str, Array]]]
"""For each frame, its boxes with the name that a collector files each under."""


@dataclass(frozen=True)
class Collected:
    person: str
    frame: int
    feature: Array


def collectors(run: Run, others: Mapping[str, Marks]) -> dict[str, Named]:
    """All on the frames that the pipeline analysed. A box on nobody has no name, and only a track brings it along."""
    tracked: dict[int, list[tuple[str, Array]]] = defaultdict(list)
    for track in run.tracks:
        if true := track.of:
            for frame, box in track.decision.boxes:
                tracked[frame].append((true.name, box))
    found = {
        TRUE: {frame: [(mark.name, mark.box) for mark in run.marked.at(frame)] for frame in run.analysed},
        DETECTED: _named(run, run.boxes().items()),
        TRACKED: tracked,
    }
    return found | {
        system: _named(run, ((n, [mark.box for mark in marks.get(Picture("", n), [])]) for n in run.analysed))
        for system, marks in others.items()
    }


def collect(
    models: Models,
    run: Run,
    named: Mapping[str, Named],
    keep: Callable[[str, int, str, Crop], None],
    progress: Progress,
) -> dict[str, list[Collected]]:
    """Embed each collector's faces. `keep` is shown each crop, with its collector, frame and person."""
    collected: dict[str, list[Collected]] = {collector: [] for collector in named}
    for frame in run.marked.play(progress, "Embedding"):
        embedder, _ = remembering(models.embedder)
        for collector, boxes in named.items():
            if faces := boxes.get(frame.index):
                crops = crops_at(models.detector, frame.image, [box for _, box in faces])
                features = unit(embedder.embed([Face.of(crop, embedder.model.layout).image for crop in crops]))
                for (person, _), crop, feature in zip(faces, crops, features, strict=True):
                    collected[collector].append(Collected(person, frame.index, feature))
                    keep(collector, frame.index, person, crop)
    return collected


def _named(run: Run, frames: Iterable[tuple[int, Sequence[Array]]]) -> Named:
    return {
        frame: [(name, box) for name, box in zip(names_of(boxes, run.marked.at(frame)), boxes, strict=True) if name]
        for frame, boxes in frames
    }
