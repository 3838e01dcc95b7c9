"""Numbers for bar charts, and the placement aid's advice."""

from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from device.recognition.faces.flaws import Flaw
from device.recognition.templates.template import YAW_EDGES
from device.service.survey import unjudged_shares
from device.service.walk_tests import Sample

WIDTH_EDGES = (30, 50, 80, 120)
SMALL_FACE = 50
TURNED_FACE = 40
ENOUGH_PASSES = 3


@dataclass(frozen=True)
class Bar:
    label: str
    value: int
    poor: bool = False


@dataclass(frozen=True)
class Placement:
    widths: list[Bar]
    angles: list[Bar]
    advice: list[str]
    """Empty if most faces are large and frontal enough."""
    passes: int
    unjudged: list[tuple[Flaw, float]]
    """Each reason that has come up, with its share of the passes. The commonest first."""


def placement(samples: Sequence[Sample]) -> Placement | None:
    if len(samples) < ENOUGH_PASSES:
        return None
    widths, angles = [one.width for one in samples], [one.yaw for one in samples if one.yaw is not None]
    shares = sorted(unjudged_shares(samples).items(), key=lambda pair: -pair[1])
    return Placement(
        [Bar(label, count, low < SMALL_FACE) for low, label, count in _histogram(widths, WIDTH_EDGES)],
        [Bar(f"{label}°", count, low >= TURNED_FACE) for low, label, count in _histogram(angles, YAW_EDGES)],
        advice(samples),
        len(samples),
        [(flaw, share) for flaw, share in shares if share],
    )


def advice(samples: Sequence[Sample]) -> list[str]:
    angles, changes = [one.yaw for one in samples if one.yaw is not None], []
    if median(one.width for one in samples) < SMALL_FACE:
        changes.append(f"Most faces stay under {SMALL_FACE} pixels wide. Move closer, zoom in or use a larger stream.")
    if angles and median(angles) >= TURNED_FACE:
        changes.append("Most faces are seen from the side. Aim the camera along the way that people walk.")
    return changes


def _histogram(values: Iterable[float], edges: Sequence[int]) -> list[tuple[int, str, int]]:
    """Each bin's lower edge, label and count."""
    counts = Counter(bisect(edges, value) for value in values)
    labels = [*(f"{low}–{high}" for low, high in pairwise((0, *edges))), f"{edges[-1]}+"]
    return [(low, label, counts[index]) for index, (low, label) in enumerate(zip((0, *edges), labels, strict=True))]
