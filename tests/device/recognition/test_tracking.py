from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from device.capture.motion import Motion
from device.recognition.tracking.path import Sighting
from device.recognition.tracking.sampler import Sampler
from device.recognition.tracking.tracker import MAX_PATHS, MAX_TRACKS, Tracker

STEP = 1 / 7.5


def sighting(person, x, y=100, height=60, confidence=0.92):
    """Different people's pictures correlate at about 0.5, as real ones do."""
    own = np.random.default_rng(person).normal(size=144)
    pattern = own / np.linalg.norm(own) + 1 / 12
    return Sighting(np.array([x, y, height * 0.8, height], float), confidence, pattern / np.linalg.norm(pattern))


def follow(frames):
    """`frames` are lists of (person, sighting). Returns the people on each track."""
    tracker, tracks = Tracker(), {}
    for index, seen in enumerate(frames):
        numbers, _ = tracker.update([one for _, one in seen], index * STEP)
        assert len({n for n in numbers if n is not None}) == sum(n is not None for n in numbers)
        for number, (person, _) in zip(numbers, seen, strict=True):
            tracks.setdefault(number, set()).add(person)
    return tracks


@given(st.integers(0, 10_000), st.integers(2, 8))
def test_a_crowd_that_crosses_and_hides_never_shares_a_track(seed, count):
    rng = np.random.default_rng(seed)
    starts, speeds = rng.uniform(0, 400, (count, 2)), rng.uniform(-150, 150, (count, 2))
    frames = []
    for index in range(30):
        places = starts + speeds * index * STEP + rng.normal(0, 1.5, (count, 2))
        visible = [i for i in range(count) if all(np.abs(places[i] - places[j]).max() > 35 for j in range(i))]
        frames.append([(i, sighting(i, *places[i])) for i in rng.permutation(visible) if rng.random() > 0.05])
    tracks = follow(frames)
    assert all(len(people) == 1 for people in tracks.values())
    assert len(tracks) <= 2 * count + 1


def test_a_track_outlives_a_short_gap_but_not_a_long_one():
    walk = [[(0, sighting(0, 10 * index))] for index in range(30)]
    assert len(follow(walk[:10] + [[]] * 4 + walk[14:])) == 1
    assert len(follow(walk[:10] + [[]] * 9 + walk[19:])) == 2


def test_another_face_in_the_same_place_is_another_track():
    tracker = Tracker()
    for index in range(5):
        tracker.update([sighting(0, 50)], index * STEP)
    other = Sighting(sighting(0, 50).rect, 0.95, np.eye(144)[0])
    assert tracker.update([other], 5 * STEP) == ([1], [0])


def test_a_doubtful_detection_continues_a_track_but_starts_none():
    tracker = Tracker()
    assert tracker.update([sighting(0, 0, confidence=0.6)], 0)[0] == [None]
    assert tracker.update([sighting(0, 0)], STEP)[0] == [0]
    assert tracker.update([sighting(0, 5, confidence=0.6)], 2 * STEP)[0] == [0]


def test_tracks_are_bounded_in_number():
    numbers, _ = Tracker().update([sighting(i, 200 * i) for i in range(MAX_TRACKS + 5)], 0)
    assert numbers.count(None) == 5


def test_a_crowd_beyond_all_limits_comes_to_rest_and_admits_a_larger_face():
    tracker, crowd = Tracker(), [sighting(i, 200 * i) for i in range(MAX_PATHS + 10)]
    assert not [tracker.update(crowd, index / 2)[1] for index in range(20)][-1]
    assert tracker.update([*crowd, sighting(999, -500, height=90)], 10)[0][-1] is not None


def test_in_a_crowd_every_face_gets_one_turn_and_a_newcomer_gets_its_own_at_once():
    tracker, turns, had = Tracker(), Counter(), set()
    crowd = [sighting(i, 200 * i) for i in range(MAX_TRACKS + 20)]
    for index in range(60):
        numbers, _ = tracker.update(crowd, index * STEP)
        turns.update(set(numbers) - had)
        had = set(numbers)
    assert [turns[number] for number in range(len(crowd))] == [1] * len(crowd)
    numbers, ended = tracker.update([*crowd, sighting(99, -500, height=30)], 60 * STEP)
    assert (numbers[-1] is not None, len(ended)) == (True, 1)


@pytest.mark.parametrize(("rate", "taken"), [(5, 5), (15, 15), (30, 15), (60, 15)])
def test_a_hurry_doubles_the_pace_at_most(rate, taken):
    sampler, times = Sampler(7.5), np.arange(0, 60, 1 / rate).round(3)
    assert sum(sampler.due(time, hurry=True) for time in times) == pytest.approx(60 * taken, abs=2)


@pytest.mark.parametrize("rate", [3, 5, 10, 15, 25, 29.97, 60])
def test_the_pace_is_the_same_at_any_frame_rate(rate):
    sampler, times = Sampler(7.5), np.arange(0, 60, 1 / rate).round(3)
    assert sum(map(sampler.due, times)) == pytest.approx(60 * min(rate, 7.5), abs=2)


def test_noise_is_not_motion_but_the_slowest_change_adds_up():
    rng, motion = np.random.default_rng(0), Motion()

    def picture(brightness):
        luma = rng.normal(100, 3, (1080, 1920))
        luma[500:560, 900:960] += brightness
        return luma.astype("u1")

    motion.changed(picture(0))
    motion.searched()
    assert motion.changed(picture(0)) is None
    left, top, width, height = next(rect for step in range(20) if (rect := motion.changed(picture(step))) is not None)
    assert 860 <= left < left + width <= 1000
    assert 460 <= top < top + height <= 600
