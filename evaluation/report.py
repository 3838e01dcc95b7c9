"""What a protocol hands back: tables to print and charts to draw."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from evaluation.metrics.verification import FARS, Roc
from models.arrays import Array

T = TypeVar("T")


class Progress(Protocol):
    def __call__(self, items: Iterable[T], description: str, total: float | None = None) -> Iterator[T]: ...


def silent(items: Iterable[T], description: str, total: float | None = None) -> Iterator[T]:
    return iter(items)


@dataclass(frozen=True)
class Table:
    name: str
    rows: Sequence[Mapping[str, Any]]

    def plain(self) -> list[dict[str, Any]]:
        """Rounded, and with None for a figure that could not be measured."""
        return [{key: _plain(value) for key, value in row.items()} for row in self.rows]


@dataclass(frozen=True)
class Curve:
    label: str
    x: Array
    y: Array
    band: tuple[Array, Array] | None = None


@dataclass(frozen=True)
class Chart:
    x_label: str
    y_label: str
    curves: Sequence[Curve]
    x_scale: str = "linear"


@dataclass(frozen=True)
class Report:
    tables: Sequence[Table]
    charts: Sequence[Chart] = ()
    notes: Sequence[str] = ()

    @classmethod
    def joined(cls, parts: Sequence["Report"]) -> "Report":
        return cls(
            [table for part in parts for table in part.tables],
            [chart for part in parts for chart in part.charts],
            [note for part in parts for note in part.notes],
        )


def roc_chart(curves: Mapping[str, Roc]) -> Chart:
    lines = [Curve(label, FARS, roc.tars) for label, roc in curves.items()]
    return Chart("False accept rate", "True accept rate", lines, "log")


def _plain(value: Any) -> Any:
    if not isinstance(value, float):
        return value
    return round(float(value), 5) if math.isfinite(value) else None
