"""Boxes are (4,) arrays of left, top, width and height, in pixels."""

import numpy as np

from models.arrays import Array


def centre(box: Array) -> Array:
    middle: Array = box[:2] + box[2:] / 2
    return middle


def grown(box: Array, factor: float) -> Array:
    return np.concatenate([centre(box) - box[2:] * factor / 2, box[2:] * factor])


def window(box: Array, shape: tuple[int, ...]) -> tuple[slice, slice]:
    """The rows and columns of a picture that the box covers; they may be none."""
    left, top, width, height = box.tolist()
    return _span(top, height, shape[0]), _span(left, width, shape[1])


def _span(start: float, length: float, limit: int) -> slice:
    return slice(min(max(round(start), 0), limit), min(max(round(start + length), 0), limit))
