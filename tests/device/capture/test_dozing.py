import threading
from functools import cache
from itertools import pairwise
from types import SimpleNamespace

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from device.capture import camera, decoders, ffmpeg
from device.capture.packet_sizes import PacketSizes
from device.capture.source import parse_source
from device.capture.video import Video
from tests.support import doors
from tests.support.clips import Walker, orl
from tests.support.doors import constant, write_door

RATE, SIZE = 10, (320, 180)
VARIABLE = {"crf": "26", "bf": "0"}
STREAMS = {
    "keyframes 1 s apart": (1, VARIABLE, {}),
    "keyframes 2 s apart, with noise": (2, VARIABLE, {"noise": 1}),
    "keyframes 10 s apart": (10, VARIABLE, {}),
    "B-frames": (2, {"crf": "26"}, {"noise": 1}),
    "H.265 in open groups": (2, {"crf": "26"}, {"codec": "libx265"}),
}


def darting(start, seconds=0.6):
    return Walker(orl(1), [(start, 80, 90, 48), (start + seconds, 130, 95, 52)])


def door(path, apart=1, options=VARIABLE, walkers=None, **more):
    """Someone crosses between two keyframes, after the door has been empty for a while. Gives their frames."""
    start = 7 * apart + 6 * (apart < 10) + 0.2
    walkers = [darting(start)] if walkers is None else walkers
    write_door(path, walkers, start + 9, options | {"g": str(apart * RATE)}, size=SIZE, rate=RATE, **more)
    return set(range(round(start * RATE), round((start + 0.6) * RATE) + 1))


def read(path, skip_still, threads=1):
    with Video(path, skip_still=skip_still, threads=threads) as video:
        frames = {frame.index: (round(frame.time, 3), frame.luma.tobytes()) for frame in video}
        return frames, list(video.reading.losses())


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    @cache
    def make(name, suffix="mp4"):
        apart, options, more = STREAMS[name]
        path = tmp_path_factory.mktemp("door") / f"door.{suffix}"
        return path, door(path, apart, options, **more)

    return make


@pytest.mark.parametrize("name", STREAMS)
def test_a_still_scene_is_left_out_and_whoever_crosses_between_keyframes_is_not(made, name, monkeypatch):
    monkeypatch.setattr("device.capture.video._LIGHT_FRAME_BYTES", 0)
    path, crossing = made(name)
    (whole, _), (some, losses) = read(path, False), read(path, True)
    assert len(some) < len(whole) - 3 * RATE and not losses
    assert some.items() <= whole.items() and {*crossing, max(whole)} <= some.keys()
    assert read(path, True, threads=3)[0] == some


@pytest.mark.parametrize("suffix", ["mkv", "ts", "avi", "h264"])
def test_frames_keep_their_numbers_in_any_container(made, suffix):
    path, crossing = made("B-frames", suffix)
    (whole, _), (some, losses) = read(path, False), read(path, True)
    assert some.items() <= whole.items() and crossing <= some.keys() and not losses
    assert (len(some) < len(whole)) == (suffix in ("mkv", "ts"))  # the others have no stamps to count by


@pytest.mark.parametrize(
    ("options", "noise"),
    [
        (constant("100k", tune="zerolatency"), 3),
        (constant("100k", tune="zerolatency", **{"x264-params": "nal-hrd=cbr"}), 3),
        ({"crf": "23", "bf": "0"}, 4),
    ],
    ids=["constant bit rate", "padded", "heavy noise"],
)
def test_a_stream_that_gives_no_safe_sign_is_all_decoded(tmp_path, options, noise):
    door(path := tmp_path / "door.mkv", options=options, noise=noise)
    frames, _ = read(path, True)
    assert len(frames) == max(frames) + 1


def test_a_dim_scene_is_all_decoded(tmp_path, monkeypatch):
    monkeypatch.setattr(doors, "wall", lambda size, wall=doors.wall: wall(size) // 3)
    door(path := tmp_path / "door.mp4")
    frames, _ = read(path, True)
    assert len(frames) == max(frames) + 1


def test_a_coarse_stream_is_not_trusted_if_it_varies_by_what_a_face_would_add():
    def trusted(keyframe):
        sizes = PacketSizes(3000)
        for number in range(7 * 25 + 1):
            sizes.add(20 + 300 * (number % 26 == 0)) if number % 25 else sizes.begin(keyframe, still=True)
        return sizes.safe

    assert trusted(40_000) and not trusted(4000)


def test_frames_keep_their_numbers_when_time_goes_back_in_a_still_stretch(tmp_path):
    once = write_door(tmp_path / "once.ts", [], 16, VARIABLE | {"g": "10"}, size=SIZE, rate=RATE).read_bytes()
    rows = np.frombuffer(2 * once, np.uint8).reshape(-1, 188).copy()
    video = (rows[:, 1] & 31 == 1) & (rows[:, 2] == 0)
    rows[video, 3] = rows[video, 3] & 0xF0 | np.arange(video.sum()) % 16  # a break in this count would mean damage
    rows.tofile(path := tmp_path / "twice.ts")
    (whole, _), (some, losses) = read(path, False), read(path, True)
    assert some.items() < whole.items() and max(some) == max(whole) and not losses


@pytest.mark.parametrize(("seconds", "odd_keyframe"), [(10.5, 10**6), (1.5, 4)], ids=["by the clock", "by its size"])
def test_a_change_too_faint_for_the_sizes_is_caught_up_on_at_a_keyframe(tmp_path, monkeypatch, seconds, odd_keyframe):
    monkeypatch.setattr("device.capture.packet_sizes.ODD_KEYFRAME", odd_keyframe)
    monkeypatch.setattr("device.capture.packet_sizes.LOWEST_ALARM", 10**6)
    monkeypatch.setattr("device.capture.packet_sizes.FACE_SHARE", 10**6)
    monkeypatch.setattr("device.capture.dozing.FAINTEST_BYTES", 10**6)
    what = [darting(17.2, seconds)], 34, VARIABLE | {"g": "10"}
    path = write_door(tmp_path / "door.mp4", *what, size=SIZE, rate=RATE, noise=1)
    frames, _ = read(path, True)
    assert set(range(172, round(172 + seconds * RATE))) <= frames.keys() and len(frames) < max(frames) - 2 * RATE


def test_a_running_clock_in_a_corner_is_no_change(tmp_path):
    digits = [np.full((8, 6, 3), 255 * (second % 2), np.uint8) for second in range(22)]
    clock = [Walker(one, [(start, 30, 8, 8), (start + 0.95, 30, 8, 8)]) for start, one in enumerate(digits)]
    door(path := tmp_path / "door.mp4", apart=2, walkers=clock)
    frames, _ = read(path, True)
    assert len(frames) < max(frames) - 3 * RATE


def test_damage_in_a_still_stretch_is_told_as_with_every_frame_decoded(made, tmp_path):
    path, crossing = made("keyframes 1 s apart", "ts")
    with av.open(str(path)) as container:
        places = [packet.pos for packet in container.demux() if packet.size]
    data = path.read_bytes()
    (damaged := tmp_path / "damaged.ts").write_bytes(data[: places[80] + 188] + data[places[95] :])
    (whole, told), (some, losses) = read(damaged, False), read(damaged, True)
    assert losses == told != [] and all(some[index] == whole[index] for index in crossing)


def test_a_camera_is_awake_within_three_frames_and_tells_of_every_one(made, monkeypatch):
    path, crossing = made("keyframes 1 s apart")
    monkeypatch.setattr(ffmpeg, "_open", lambda *_: av.open(str(path)))
    feed = ffmpeg.connect(parse_source("rtsp://127.0.0.1/door"), 5, threading.Event(), skip_still=True)
    told = [next(feed) for _ in range(max(crossing) + 1)]
    feed.close()
    whole, _ = read(path, False)
    assert sum(one.repeat for one in told) > 3 * RATE
    for index in sorted(crossing)[2:]:
        assert told[index].picture.to_ndarray()[: SIZE[1]].tobytes() == whole[index][1]


def test_a_file_that_plays_as_a_camera_leaves_no_gap(made):
    with Video(made("keyframes 1 s apart")[0], skip_still=True) as video:
        told = list(decoders._every_frame(video))
    assert any(one.repeat for one in told)
    assert {round(later.stamp - one.stamp, 3) for one, later in pairwise(told)} == {1 / RATE}


def test_a_dozing_camera_stays_online_and_delivers_a_picture_each_second(made, monkeypatch):
    with Video(made("keyframes 1 s apart")[0], skip_still=True) as video:
        told = list(decoders._every_frame(video))
    now, delivered = [0.0], []

    def feed(*_):
        for one in told:
            now[0] = 1000 + one.stamp
            yield one

    monkeypatch.setattr(camera, "connect", feed)
    monkeypatch.setattr(camera, "time", SimpleNamespace(monotonic=lambda: now[0]))
    watched = camera.Camera("door", parse_source("rtsp://127.0.0.1/door"), delivered.append, lambda: None)
    watched._watch()
    assert (watched.state.status, round(watched.state.fps)) == ("online", RATE) and len(delivered) < len(told)
    assert max(later.time - one.time for one, later in pairwise(delivered)) < 1.01


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.integers(0, 3000), st.integers(0, 1000), st.integers(1, 50))
def test_no_stream_is_trusted_that_could_hide_twice_the_faintest_change(seed, usual, jitter, start):
    """Also when it lies across a keyframe."""
    rng, sizes, noticed = np.random.default_rng(seed), PacketSizes(3000), False
    for number in range(300):
        if number % 30 == 0:
            sizes.begin(200_000, still=number <= 240)
        else:
            sizes.add(usual + int(rng.integers(jitter + 1)) + 700 * (0 <= number - 240 - start < 10))
        noticed |= sizes.changed and number >= 240 + start
    assert noticed
