"""Which of a camera's frames are analysed."""

import math

RATE = 7.5
"""Frames a second. Raising it follows runners better and offers more faces to choose from, at a cost in proportion."""


class Sampler:
    """Goes by timestamps, so that any frame rate, even a changing one, gives the same pace."""

    def __init__(self, rate: float = RATE) -> None:
        self._period = 1 / rate
        self._due = -math.inf

    def due(self, time: float) -> bool:
        if time < self._due - self._period / 10:  # timestamps are rounded, and cameras' jitter
            return False
        self._due = (self._due if time < self._due + self._period else time) + self._period
        return True
