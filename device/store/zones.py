"""The part of a camera's picture in which faces count."""

import json
from itertools import combinations
from typing import Any

from models.errors import UserError

Zone = tuple[tuple[float, float], ...]
"""A polygon's corners as x, y, from 0 to 1 across the picture."""

MAX_CORNERS = 64
MIN_AREA = 0.002
"""Of the picture. Anything smaller is a slip, and would blind the camera."""


def checked_zone(corners: Any) -> Zone | None:
    """From [[x, y], ...], or that as JSON. Nothing, or no corners, is the whole picture."""
    try:
        corners = json.loads(corners) if corners and isinstance(corners, str) else corners
        points = [(float(x), float(y)) for x, y in corners or ()]
    except (TypeError, ValueError, OverflowError, RecursionError):
        raise UserError("A zone's corners are pairs of numbers, such as 0.2,0.1.") from None
    if not points:
        return None
    if not all(0 <= value <= 1 for point in points for value in point):
        raise UserError("A zone's corner lies outside the picture. Give x and y from 0 to 1, not in pixels.")
    # A double click repeats a corner, and some tools repeat the first at the end.
    zone = tuple(point for point, following in zip(points, points[1:] + points[:1], strict=True) if point != following)
    if not 3 <= len(zone) <= MAX_CORNERS:
        raise UserError(f"A zone needs from 3 to {MAX_CORNERS} different corners.")
    edges = [(complex(*start), complex(*end)) for start, end in zip(zone, zone[1:] + zone[:1], strict=True)]
    if any(_straddles(*one, *other) and _straddles(*other, *one) for one, other in combinations(edges, 2)):
        raise UserError("The zone's edges cross. Give its corners in order, going round it.")
    if abs(sum(_cross(*edge) for edge in edges)) / 2 < MIN_AREA:
        raise UserError("The zone covers next to nothing of the picture. Draw it larger.")
    return zone


def _cross(first: complex, second: complex) -> float:
    return (first.conjugate() * second).imag


def _straddles(start: complex, end: complex, one: complex, other: complex) -> bool:
    """Whether two points lie on opposite sides of a line."""
    return _cross(end - start, one - start) * _cross(end - start, other - start) < -1e-12
