"""Mostly empty doors, as cameras encode them: with sensor noise, and keyframes by the clock."""

import av
import cv2
import numpy as np


def constant(rate, **more):
    """Options for a constant bit rate, such as "200k"."""
    return {"b": rate, "maxrate": rate, "bufsize": rate, **more}


def wall(size, seed=0):
    """With detail at every scale, as in a room."""
    rng = np.random.default_rng(seed)
    layers = [(rng.normal(0, 3 + step / 8, (size[1] // step + 2, size[0] // step + 2, 3))) for step in (6, 24, 96)]
    detail = sum(cv2.resize(layer.astype("f4"), size, interpolation=cv2.INTER_CUBIC) for layer in layers)
    return (115 + 0.3 * detail + 0.7 * detail[..., :1]).clip(0, 255).astype(np.uint8)


def write_door(path, walkers, seconds, options, *, noise=0.0, codec="libx264", size=(480, 270), rate=15, seed=0):
    """`noise` is in grey levels, and new in every frame. `options` are the encoder's, such as `g` and `crf`."""
    (width, height), rng, empty = size, np.random.default_rng(seed), wall(size)
    grain = np.rint(rng.standard_normal(3 * width * height, "f4") * noise).astype(np.int8)
    still = cv2.cvtColor(empty, cv2.COLOR_BGR2YUV_I420)
    usual = {"preset": "veryfast", "g": str(2 * rate), "sc_threshold": "0"}
    if codec == "libx265":
        usual |= {"preset": "ultrafast", "x265-params": "log-level=none:pools=none:frame-threads=1"}
    with av.open(str(path), "w") as out:
        stream = out.add_stream(codec, rate, usual | options)
        stream.codec_context.width, stream.codec_context.height, stream.codec_context.thread_count = width, height, 1
        for time in np.arange(round(seconds * rate)) / rate:
            planes = still.copy()
            if present := [one for one in walkers if one.waypoints[0][0] <= time <= one.waypoints[-1][0]]:
                canvas = empty.copy()
                for walker in present:
                    walker.paint(canvas, time)
                planes = cv2.cvtColor(canvas, cv2.COLOR_BGR2YUV_I420)
            added = grain[rng.integers(2 * width * height) :][: width * height].reshape(height, width)
            planes[:height] = cv2.add(planes[:height], added, dtype=cv2.CV_8U)
            out.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
        out.mux(stream.encode())
    return path
