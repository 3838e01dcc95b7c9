"""What leaving still scenes undecoded saves and loses. Run it on an idle machine, with DOORSIGHT_MODELS set:

python -m tests.benchmarks.still crossings FOLDER   many encodings: is anyone lost between two keyframes?
python -m tests.benchmarks.still hour FOLDER        an hour of 1080p, searched beside decoding it
python -m tests.benchmarks.still live FOLDER        an empty 1080p camera over RTSP, and how late its hits come

The videos are kept in FOLDER for the next run.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from fractions import Fraction
from pathlib import Path

import doorsight  # noqa: F401  (it must set the BLAS threads before numpy is imported)

# isort: split
import av
import numpy as np

from device.capture.dozing import Dozing
from device.capture.ffmpeg import decode, video_stream
from device.capture.video import Video
from doorsight.context import Context
from tests.benchmarks.daemon import command, daemon
from tests.support.clips import Walker, orl, orl_path
from tests.support.doors import constant, write_door
from tests.support.mosquitto import Mosquitto
from tests.support.rtsp import RtspServer

RATE, SMALL, FULL = 15, (640, 360), (1920, 1080)
PLAIN, AT_ONCE = {"crf": "26", "bf": "0"}, {"tune": "zerolatency"}
ENCODINGS = {
    "keyframes 1 s apart": (1, PLAIN, 2),
    "keyframes 2 s apart": (2, PLAIN, 2),
    "keyframes 10 s apart": (10, PLAIN, 2),
    "no noise": (2, PLAIN, 0),
    "fine quality": (2, {"crf": "23", "bf": "0"}, 2),
    "coarse and noisy": (2, {"crf": "34", "bf": "0"}, 4),
    "heavy noise": (2, PLAIN, 5),
    "B-frames": (2, {"crf": "26"}, 2),
    "H.265": (2, {"crf": "26"}, 3),
    "H.265, constant 100 kbit/s": (2, constant("100k"), 2),
    "constant 50 kbit/s": (2, constant("50k", bf="0"), 2),
    "constant 100 kbit/s, large buffer": (2, constant("100k", bufsize="400k", **AT_ONCE), 2),
    "constant 200 kbit/s": (2, constant("200k", bf="0"), 1.5),
    "constant 500 kbit/s, padded": (2, constant("500k", **AT_ONCE, **{"x264-params": "nal-hrd=cbr"}), 2),
}
CAMERAS = {"H.264": ("libx264", PLAIN, 2), "H.265": ("libx265", {"crf": "26"}, 2), "noisy": ("libx264", PLAIN, 4)}


def kept(path, write):
    if not path.exists():
        write(path.with_name(f"new {path.name}")).rename(path)
    return path


def crossing(rng, start, seconds, size):
    """A face of 33 to 90 pixels with no body, which is the least that an encoder could spend on anyone."""
    (x, y), height = rng.uniform(0.25, 0.75, 2) * size, rng.uniform(48, 130)
    stop = (start + seconds, x + rng.uniform(-120, 120), y + rng.uniform(-40, 40), height * rng.uniform(0.9, 1.3))
    return Walker(orl(rng.integers(1, 41)), [(start, x, y, height), stop])


def decoded_live(path):
    with av.open(str(path)) as container:
        stream = video_stream(container)
        dozing, shown = Dozing(stream, lambda packet: decode(stream, packet), live=True, allowed=True), set()
        for packet in container.demux(stream):
            held, pictures = bool(dozing.held), list(dozing.feed(packet))
            shown |= {round(picture.time * RATE) for picture in (pictures[-1:] if held else pictures)}
    return shown


def crossings(folder, _, people=12):
    for number, (name, (apart, options, noise)) in enumerate(ENCODINGS.items()):
        rng, every, seconds = np.random.default_rng(number), max(14, 3 * apart), min(1.5, 0.8 * apart)
        starts = 8 * apart + every * np.arange(1, people + 1) + rng.uniform(0.07, apart - seconds - 0.05, people)
        walkers = [crossing(rng, start, seconds, SMALL) for start in starts]
        how = {"noise": noise, "size": SMALL, "codec": "libx265" if "265" in name else "libx264"}
        what = walkers, starts[-1] + 6, options | {"g": str(apart * RATE)}
        path = kept(folder / f"{number}.mkv", lambda path, what=what, how=how: write_door(path, *what, **how))
        with Video(path, skip_still=True) as video:
            recorded = {round(frame.time * RATE) for frame in video}
        passes = [set(range(int(start * RATE) + 1, int((start + seconds) * RATE) + 1)) for start in starts]
        live = decoded_live(path)
        yield {
            "stream": name,
            "decoded": round(len(recorded) / (max(recorded) + 1), 2),
            "passes_with_a_frame_lost": sum(not frames <= recorded for frames in passes),
            "decoded_live": round(len(live) / (max(live) + 1), 2),
            "most_frames_late_live": max(len(frames - live) for frames in passes),
        }


def approaching(person, start):
    return Walker(orl(person, 2), [(start, 700 + 60 * person, 300, 70), (start + 3, 760 + 60 * person, 620, 260)])


def film(folder, name):
    """200 s in which two people each take 3 s to walk up."""
    codec, options, noise = CAMERAS[name]
    what = [approaching(1, 86.7), approaching(2, 171.3)], 200, options
    return kept(folder / f"{name}.mp4", lambda path: write_door(path, *what, noise=noise, codec=codec, size=FULL))


def repeated(source, target, times):
    with av.open(str(target), "w") as out:
        for turn in range(times):
            with av.open(str(source)) as container:
                stream = out.streams[0] if turn else out.add_stream_from_template(container.streams.video[0])
                for packet in filter(lambda packet: packet.size, container.demux()):
                    shift = round(Fraction(200 * turn) / packet.time_base)
                    packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                    out.mux(packet)
    return target


def run(words, **variables):
    """The lines of JSON that it prints, its CPU seconds, and its peak memory in MB."""
    with subprocess.Popen(words, stdout=subprocess.PIPE, env=os.environ | variables) as process:
        lines = [json.loads(line) for line in process.stdout]
        _, process.returncode, used = os.wait4(process.pid, 0)
    return lines, round(used.ru_utime + used.ru_stime, 2), used.ru_maxrss * 1024 // 10**6


def decoding(address, seconds=1e9):
    start, options = time.monotonic(), {"rtsp_transport": "tcp"} if str(address).startswith("rtsp") else None
    with av.open(str(address), options=options) as container:
        before = time.process_time()
        for _ in container.decode(video_stream(container)):
            if time.monotonic() - start > seconds:
                break
    return round(time.process_time() - before, 2)


def hour(folder, context, *names):
    for name in names or CAMERAS:
        path = repeated(film(folder, name), context.data / "hour.mp4", 18)
        search = command(context, "search", orl_path(1), "--json")
        lines, cpu, memory = run([*search, path])
        whole, whole_cpu, _ = run([*search, path], DOORSIGHT_SKIP_STILL_VIDEO="false")
        found, all_found = (sorted((round(one["started"] / 10), one["match"]) for one in two) for two in (lines, whole))
        yield {
            "stream": name,
            "kbit_s": round(path.stat().st_size * 8 / 3.6e6),
            "decode_s": decoding(path),
            "search_s": cpu,
            "every_frame_s": whole_cpu,
            "passes": len(found),
            "matches": sum(match for _, match in found),
            "the_same": found == all_found,
            "peak_mb": memory,
            "peak_mb_for_200_s": run([*search, film(folder, name)])[2],
        }


def cpu_of(process):
    ticks = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def live(folder, context, name="H.264"):
    """Each daemon gets a stream of its own, from its start. The one with no camera shows what the rest costs."""
    subprocess.run(command(context, "people", "add", "One", orl_path(1)), stdout=sys.stderr, check=True)
    with RtspServer(film(folder, name)) as camera, Mosquitto(context.data, "allow_anonymous true") as broker:
        for case, more in {"skipping": "true", "every_frame": "false", "no_camera": ""}.items():
            os.environ["DOORSIGHT_SKIP_STILL_VIDEO"] = more
            options = ["--mqtt", broker.url, *(["--camera", camera.url] if more else [])]
            with broker.subscriber() as alarm, daemon(context, *options) as process:
                began = more and next(time.time() for line in process.stderr if "is online" in line)
                time.sleep(18)
                before = cpu_of(process)
                time.sleep(60)
                figures = {"case": case, "cpu_s_a_minute": round(cpu_of(process) - before, 2)}
                while more and not alarm.on("hit") and time.time() < began + 100:
                    time.sleep(0.005)
                yield figures | ({"hit_after_s": round(time.time() - began, 2)} if more else {})
        yield {"case": "decoding alone", "cpu_s_a_minute": decoding(camera.url, 60)}


if __name__ == "__main__":
    job, videos, *rest = sys.argv[1:]
    Path(videos).mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        place = Context(Path(scratch), Path(os.environ["DOORSIGHT_MODELS"]))
        for row in {"crossings": crossings, "hour": hour, "live": live}[job](Path(videos), place, *rest):
            print(json.dumps(row), flush=True)
