import struct
import wave

import av
import cv2
import numpy as np
import pytest

from device.capture.frame import Frame, plane_view
from device.capture.video import Video
from models.errors import UserError
from tests.device.capture.clips import COLOUR, RATE, colour_of, drawing, number_of, write_clip


def read(path):
    with Video(path) as video:
        return list(video)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("h264.mp4", {}),
        ("h264.ts", {}),
        ("h264.avi", {}),
        ("raw.h264", {}),
        ("h265.mkv", {"codec": "libx265"}),
        ("mjpeg.avi", {"codec": "mjpeg", "pixels": "yuvj422p"}),
        ("odd.mkv", {"codec": "ffv1", "size": (131, 97)}),
        ("10-bit.mkv", {"codec": "ffv1", "pixels": "yuv420p10le"}),
        ("rgb 100%d: #1.mkv", {"codec": "ffv1", "pixels": "bgr0"}),
    ],
)
def test_every_frame_comes_in_display_order(tmp_path, name, settings):
    with Video(write_clip(tmp_path / name, 24, **settings)) as video:
        frames = list(video)
        assert video.rate == pytest.approx(RATE)
        assert video.duration == (None if name == "raw.h264" else pytest.approx(24 / RATE, abs=0.15))
    assert [(frame.camera, frame.index, number_of(frame)) for frame in frames] == [("file", n, n) for n in range(24)]
    assert [frame.time for frame in frames] == pytest.approx([n / RATE for n in range(24)], abs=1e-3)
    width, height = settings.get("size", (128, 96))
    assert (frames[5].image.shape, frames[5].luma.shape) == ((height, width, 3), (height, width))
    assert colour_of(frames[5]) == pytest.approx(COLOUR, abs=6)


def test_grey_video(tmp_path):
    frame = read(write_clip(tmp_path / "grey.mkv", codec="ffv1", pixels="gray"))[5]
    assert number_of(frame) == 5
    assert colour_of(frame) == pytest.approx([100] * 3, abs=3)


@pytest.mark.parametrize(
    ("matrix", "full_range", "yuv"),
    [(6, 1, (102, 98, 191)), (1, 1, (92, 105, 190)), (6, 2, (100, 94, 200)), (1, 2, (88, 102, 199))],
    ids=["601", "709", "601 full", "709 full"],
)
def test_colour_follows_the_matrix_and_range(matrix, full_range, yuv):
    picture = av.VideoFrame(64, 48, "yuv420p")
    picture.colorspace, picture.color_range = matrix, full_range
    for number, value in enumerate(yuv):
        plane_view(picture, number)[:] = value
    frame = Frame("file", 0, 0.0, picture)
    assert colour_of(frame) == pytest.approx(COLOUR, abs=3)
    assert np.shares_memory(frame.luma, plane_view(picture, 0))


def test_metadata_need_not_be_utf_8(tmp_path):
    path = write_clip(tmp_path / "a.mp4")
    path.write_bytes(path.read_bytes().replace(b"VideoHandler", b"Vid\xe9oHandler"))
    assert len(read(path)) == 12


def test_variable_frame_rate(tmp_path):
    frames = read(write_clip(tmp_path / "a.mkv", times=[3, 3.05, 3.5, 30, 30.1]))
    assert [frame.time for frame in frames] == pytest.approx([0, 0.05, 0.5, 27, 27.1])


@pytest.mark.parametrize("start", [500, 2**33 / 90_000 - 0.3], ids=["restart", "wrap"])
def test_timestamps_that_fall_back_a_long_way_add_no_time(tmp_path, start):
    late = write_clip(tmp_path / "late.ts", times=[start + number / RATE for number in range(12)])
    (joined := tmp_path / "joined.ts").write_bytes(late.read_bytes() + write_clip(tmp_path / "new.ts").read_bytes())
    with Video(joined) as video:
        times = [frame.time for frame in video]
    assert len(times) == 24 and times == sorted(times) and times[-1] < 2


def test_resolution_and_timestamps_can_start_again(tmp_path):
    parts = [write_clip(tmp_path / "part.ts", 30, size=size).read_bytes() for size in [(128, 96), (256, 144)]]
    (tmp_path / "joined.ts").write_bytes(b"".join(parts))
    frames = read(tmp_path / "joined.ts")
    assert [frame.image.shape[:2] for frame in frames] == [(96, 128)] * 30 + [(144, 256)] * 30
    assert [frame.time for frame in frames] == pytest.approx([n / RATE for n in range(60)])


@pytest.mark.parametrize(
    ("matrix", "upright"),
    [
        ((0, 1, -1, 0), lambda image: np.rot90(image, -1)),
        ((-1, 0, 0, -1), lambda image: np.rot90(image, 2)),
        ((0, -1, 1, 0), np.rot90),
        ((-1, 0, 0, 1), np.fliplr),
    ],
    ids=["portrait", "upside down", "other portrait", "mirrored"],
)
def test_phone_videos_come_upright(tmp_path, matrix, upright):
    path = write_clip(tmp_path / "phone.mp4")
    data = bytearray(path.read_bytes())
    a, b, c, d = (value << 16 for value in matrix)
    struct.pack_into(">5i", data, data.rindex(b"tkhd") + 44, a, b, 0, c, d)
    path.write_bytes(data)
    frame, expected = read(path)[5], upright(drawing(5))
    assert frame.size == expected.shape[1::-1]
    assert cv2.absdiff(frame.image, expected).mean() < 5
    assert cv2.absdiff(frame.luma, cv2.cvtColor(expected, cv2.COLOR_BGR2GRAY)).mean() < 20


@pytest.mark.parametrize(
    ("name", "content", "why"),
    [
        ("empty.mp4", b"", "not a video"),
        ("noise.mp4", np.random.default_rng(0).bytes(100_000), "not a video"),
        ("zeros.h264", bytes(100_000), "damaged"),
        ("notes.txt", b"Not a video.\n" * 200, "no video"),
        ("list.mp4", b"ffconcat version 1.0\nfile other.mp4\n", "no video"),
        ("huge.y4m", b"YUV4MPEG2 W10000 H10000 F25:1 C420\nFRAME\n", "limit of 8K"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unusable_files_are_refused(tmp_path, name, content, why):
    write_clip(tmp_path / "other.mp4")
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=why):
        Video(tmp_path / name)


def test_sound_alone_is_refused(tmp_path):
    with wave.open(str(tmp_path / "a.wav"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(8000))
    with pytest.raises(UserError, match="no video"):
        Video(tmp_path / "a.wav")
