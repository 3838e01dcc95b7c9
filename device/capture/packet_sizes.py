"""Whether the sizes of a stream's packets show a change, and whether they could.

An encoder spends bytes on what moves. But it also spends them on noise, and at a constant bit rate it takes from the
one to give to the other. So sizes are a sign only in a stream whose still packets are both small and steady.
"""

from collections import deque

import numpy as np

LEAST_GROUPS, MOST_GROUPS = 4, 6
"""Still groups of pictures, each from a keyframe to the next: how many must be known, and how many are remembered."""
LEAST_PACKETS, MOST_PACKETS = 4, 1000
"""In a shorter group there is nothing to save, and a longer one is too much to hold back."""
LENGTH_SLACK = 2
"""Packets. Where keyframes come by the clock, groups differ a little."""
FACE_SHARE = 1 / 20
"""The coarser a stream, the less a small face adds in passing: about this share of a keyframe."""
LOWEST_ALARM = 100
"""Bytes."""
ALARM_MARGIN = 2
"""Over the highest excess of the still groups. Lowering it decodes more of an empty door."""
ODD_KEYFRAME = 4
"""Standard deviations from the still keyframes' size."""
LEAK = 0.2
"""Of the still packets' standard deviation. The excess falls by this with each packet."""


class PacketSizes:
    """Sums each packet's excess over those at its place in still groups, as in Page's cumulative sum test."""

    def __init__(self, faintest: int) -> None:
        """`faintest` is the least excess, in bytes, that must not go unnoticed."""
        self.changed = True
        """Whether the group so far is unlike the still ones. It always is, in a stream that gives no safe sign."""
        self.odd_keyframe = False
        """Whether the latest is worth a look, for its size."""
        self._faintest = faintest
        self._still: deque[list[int]] = deque(maxlen=MOST_GROUPS)
        self._group: list[int] = []
        self._odd = 0
        """Groups in a row that were unlike the still ones."""
        self._usual: list[float] = []
        self._alarm = self._leak = self._excess = self._keyframe_spread = 0.0

    @property
    def safe(self) -> bool:
        """Whether a change would show."""
        return bool(self._usual)

    @property
    def group_length(self) -> int:
        return len(self._usual)

    def add(self, size: int) -> None:
        """A packet that is no keyframe."""
        place = len(self._group)
        if 0 < place <= MOST_PACKETS:
            self._group.append(size)
        if self.changed or place >= len(self._usual) + LENGTH_SLACK:
            self.changed = True
        else:
            self._excess = max(0, self._excess + size - self._usual[min(place, len(self._usual) - 1)] - self._leak)
            self.changed = self._excess > self._alarm

    def begin(self, size: int, still: bool) -> bool:
        """A keyframe. Says if the group that it ends was like the still ones. `still` is what its pictures showed."""
        ended, self._group = self._group, [size]
        alike = not self.changed and len(ended) >= len(self._usual) - LENGTH_SLACK  # a cut brings a keyframe early
        self.odd_keyframe = self.safe and abs(size - self._usual[0]) > ODD_KEYFRAME * self._keyframe_spread
        # One odd group is no new habit, and in its first an encoder is still finding its level.
        self._odd = 0 if alike else self._odd + bool(ended)
        if still and self._odd != 1 and LEAST_PACKETS <= len(ended) <= MOST_PACKETS:
            self._still.append(ended)
            self._learn()
        self.changed, self._excess = not self.safe, self._excess if alike else 0
        return alike

    def _learn(self) -> None:
        self._usual = []
        length = min(map(len, self._still))
        if (count := len(self._still)) < LEAST_GROUPS:
            return
        groups = np.array([group[:length] for group in self._still], float)
        usual, self._keyframe_spread = groups.mean(axis=0), float(groups[:, 0].std(ddof=1))
        from_the_others = (groups - usual)[:, 1:].ravel() * count / (count - 1)
        self._leak = LEAK * float(from_the_others.std())
        summed = np.cumsum(np.r_[0, from_the_others - self._leak])
        highest = float((summed - np.minimum.accumulate(summed)).max())
        # What is spent on nothing is what a rate control has to give to a person, unnoticed.
        ceiling = min(self._faintest, FACE_SHARE * usual[0] - usual[1:].mean())
        if highest <= ceiling:
            self._usual, self._alarm = usual.tolist(), min(max(ALARM_MARGIN * highest, LOWEST_ALARM), ceiling)
