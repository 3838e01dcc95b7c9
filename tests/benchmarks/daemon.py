"""The daemon's figures. Run it on an idle machine, with DOORSIGHT_MODELS set:

python -m tests.benchmarks.daemon live VIDEO WATCHLIST    four 1080p cameras: hits, frame age, latency, memory
python -m tests.benchmarks.daemon empty                   an empty 1080p scene, beside decoding it alone
python -m tests.benchmarks.daemon gallery                 100,000 people: matching, start-up, adding one
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import doorsight  # noqa: F401  (it must set the BLAS threads before numpy is imported)

# isort: split
import av
import cv2
import numpy as np

from device.capture.video import Video
from device.recognition.outcomes import Hit
from device.recognition.pipeline import Pipeline
from device.recognition.scan import scan
from device.recognition.templates.evidence import unit
from device.store.database import writing
from device.watchlist.live_gallery import LiveGallery
from doorsight.context import Context
from doorsight.daemon import given_cameras, running
from evaluation.drawn import drawn_face, write_doorway
from tests.support.mosquitto import Mosquitto
from tests.support.processes import free_port, wait_until


def command(context, *args):
    return [sys.executable, "-m", "doorsight", "--data", str(context.data), *map(str, args)]


@contextmanager
def daemon(context, *args):
    """Gives the process once it is ready."""
    words = command(context, "run", "--listen", f"127.0.0.1:{free_port()}", *args)
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "dashboard is at" in line)
        yield process
        process.terminate()


def peak_mb(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 // 10**6


def as_1080p(source, target, rate=15):
    """Scaled to full height, with black at the sides. Returns its length in seconds."""
    with Video(source) as video, av.open(str(target), "w") as out:
        stream = out.add_stream("libx264", rate, {"preset": "veryfast", "bf": "0", "g": "30", "b": "4M"})
        stream.codec_context.width, stream.codec_context.height, count = 1920, 1080, 0
        for frame in video:
            if frame.time >= count / rate - 1e-3:
                picture = cv2.resize(frame.image, (min(1920, 1080 * frame.size[0] // frame.size[1]), 1080))
                picture = np.pad(picture, ((0, 0), (0, 1920 - picture.shape[1]), (0, 0)))
                out.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
                count += 1
        out.mux(stream.encode())
    return count / rate


def live(context, video, watchlist):
    subprocess.run(command(context, "people", "import", watchlist), stdout=sys.stderr, check=False)
    seconds = as_1080p(Path(video), large := context.data / "1080p.mp4")
    scanned = subprocess.run(command(context, "scan", large, "--json"), capture_output=True, check=True).stdout
    expected = sorted(line["name"] for line in map(json.loads, scanned.splitlines()) if line["alert_frame"] is not None)

    decided, received, step = {}, {}, Pipeline.step

    def timed_step(pipeline, frames):
        outcomes = step(pipeline, frames)
        arrived = {frame.camera: frame.arrived for frame in frames}
        decided.update({one.record.id: arrived[one.record.camera] for one in outcomes if isinstance(one, Hit)})
        return outcomes

    Pipeline.step = timed_step
    with Mosquitto(context.data, "allow_anonymous true\npersistence false") as broker, broker.subscriber() as alarm:
        context.options = {"mqtt": broker.url, "listen": f"127.0.0.1:{free_port()}"}
        with running(context, given_cameras([str(large)] * 4)) as appliance:
            stop = time.monotonic() + seconds + 3
            while time.monotonic() < stop:
                for message in alarm.on("hit")[len(received) :]:
                    received[message.json["id"]] = time.monotonic()
                time.sleep(0.003)
        hits = [event["data"] for event in alarm.events("hit")]
    with daemon(context, "--camera", large) as process:
        time.sleep(seconds)
        memory = peak_mb(process)
    by_camera = [sorted(hit["person"]["name"] for hit in hits if hit["camera"] == f"camera-{n}") for n in (1, 2, 3, 4)]
    return {
        "hits_in_scan": len(expected),
        "cameras_with_the_same_hits": sum(names == expected for names in by_camera),
        "dropped_frames": sum(appliance.loop.dropped.values()),
        "frame_age_p99_ms": round(1000 * np.percentile(appliance.loop.frame_ages, 99)),
        "frame_to_subscriber_p95_ms": round(1000 * np.percentile([received[id] - decided[id] for id in decided], 95)),
        "one_camera_peak_mb": memory,
    }


def least_cpu(work, repeats):
    def once():
        start = time.process_time()
        work()
        return time.process_time() - start

    return min(once() for _ in range(repeats))


def empty(context):
    write_doorway(path := context.data / "empty.mp4", seconds=60, people=0)
    with context.database() as db:
        matcher = context.watchlist_matcher(db)

    def play(consume, skip_still=False):
        with Video(path, skip_still=skip_still) as video:
            sum(1 for _ in consume(video))

    decoding = least_cpu(lambda: play(iter), 3)
    watching = least_cpu(lambda: play(lambda video: scan(Pipeline(context.models, matcher), video), True), 3)
    megabits = path.stat().st_size * 8 / 60e6
    return {"mbit_s": round(megabits, 2), "decode_s": decoding, "watch_s": watching, "ratio": watching / decoding}


def gallery(context, people=100_000):
    features = unit(np.random.default_rng(0).normal(size=(people, 128))).astype("<f4")
    fingerprint = context.models.embedder.fingerprint
    with context.database() as db, writing(db):
        for number, feature in enumerate(features):
            id = f"{number * 2654435761 % 2**32:032x}"
            db.execute(
                "INSERT INTO people (id, name, list_id, created, revision) VALUES (?, ?, 'watchlist', 0, 0)", [id, id]
            )
            db.execute("INSERT INTO features VALUES (?, ?, ?, 1)", [id, fingerprint, feature.tobytes()])
    start = time.monotonic()
    with daemon(context) as process:
        ready, memory = time.monotonic() - start, peak_mb(process)

    cv2.imwrite(str(photo := context.data / "new.png"), drawn_face(0))
    with context.database() as db:
        matcher = context.matcher(db)
        following = LiveGallery(matcher, context.models.embedder)
        following.refresh(db)
        matching = least_cpu(lambda: [matcher.match(feature) for feature in features[:100]], 7)
        product = least_cpu(lambda: [matcher.gallery.matrix @ feature for feature in features[:100]], 7)
        start = time.monotonic()
        subprocess.run(command(context, "people", "add", "Drawn face", photo), stdout=sys.stderr, check=True)
        adding, start = time.monotonic() - start, time.monotonic()
        wait_until(lambda: not following.refresh(db) and len(matcher.gallery) > people)
    return {
        "match_ms": matching * 10,
        "match_to_product": matching / product,
        "ready_s": ready,
        "peak_mb": memory,
        "people_add_s": adding,
        "gallery_update_s": time.monotonic() - start,
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        place = Context(Path(scratch), Path(os.environ["DOORSIGHT_MODELS"]))
        print(json.dumps({"live": live, "empty": empty, "gallery": gallery}[sys.argv[1]](place, *sys.argv[2:])))
