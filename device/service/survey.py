"""Help with placing a camera: the faces that it really gets, and why some cannot be judged."""

from collections import Counter, deque
from collections.abc import Sequence

from device.recognition.faces.flaws import Flaw
from device.recognition.outcomes import Pass
from device.service.unjudged import REMEDIES, UnjudgedTally
from device.service.walk_tests import Sample, WalkTests

KEPT_SIZES = 500


def unjudged_shares(samples: Sequence[Sample]) -> dict[Flaw, float]:
    """Of all these passes, for every reason."""
    counts = Counter(one.unjudged for one in samples)
    return {flaw: round(counts[flaw] / max(len(samples), 1), 4) for flaw in REMEDIES}


class Survey:
    """It is held in memory only. Any thread may use it."""

    def __init__(self, walk_test_ends: dict[str, float]) -> None:
        self.walk_tests = WalkTests(walk_test_ends)
        self._samples: dict[str, deque[Sample]] = {}
        self._tallies: dict[str, UnjudgedTally] = {}

    def note(self, record: Pass) -> None:
        sample = Sample(record.width, record.yaw, record.unjudged)
        self._samples.setdefault(record.camera, deque(maxlen=KEPT_SIZES)).append(sample)
        self._tallies[record.camera] = self._tallies.get(record.camera, UnjudgedTally()).after(record.unjudged)
        if record.walk_test:
            self.walk_tests.note(record, sample)

    def samples(self, camera: str) -> list[Sample]:
        return list(self._samples.get(camera, ()))

    def poor(self, camera: str) -> Flaw | None:
        """The main reason, if most of its latest passes could not be judged."""
        return self._tallies.get(camera, UnjudgedTally()).reason

    def forget(self, camera: str) -> None:
        """Its stream or its zone has changed, so the passes so far say nothing of it."""
        self._samples.pop(camera, None)
        self._tallies.pop(camera, None)
        self.walk_tests.forget(camera)
