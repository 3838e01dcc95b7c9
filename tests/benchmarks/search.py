"""Measure searching. DATA holds `doorway/` (video.mp4, truth.csv, stills/) and `lfw/walks/`.

python -m tests.benchmarks.search held DATA [--passes 100000]
python -m tests.benchmarks.search ranking DATA [FOLDER]...    each has a video.mp4 and truth.csv of the same people
python -m tests.benchmarks.search cores DATA [--files 8]
python -m tests.benchmarks.search memory DATA [--repeats 40]
"""

import argparse
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

import av
import numpy as np

from device.base.folder import DataFolder
from device.recognition.matching.matcher import Matcher
from device.recognition.templates.evidence import unit
from device.search.filmed import FilmedSearch
from device.search.held import search_held
from device.search.query import of_photo
from device.search.ranking import Scorer
from device.search.recordings import Reader, Recording
from device.search.workers import Crew, Finished
from device.store import passes
from device.store.profiles import shipped_profile
from device.watchlist.choice import choose
from device.watchlist.photo_files import Unusable, read_photo
from evaluation.video.truth import Marked
from models.detector import overlaps
from models.fetch import Folders
from models.load import load_models
from tests.device.search.parts import add_passes
from tests.support import assets
from tests.support.database import open_database
from tests.support.processes import Box

STRANGERS = 200


class Bench:
    def __init__(self, data, scratch):
        self.data, self.scratch = data, scratch
        folders = Folders(assets.MODELS, scratch / "models")
        self.models, self.box = load_models(folders), Box(scratch / "data", folders)
        self.matcher = Matcher(self.models.embedder.model, 1, shipped_profile(self.models.embedder))
        self.doorway, self.stills = data / "doorway", sorted((data / "doorway/stills").iterdir())

    def query(self, photo):
        return of_photo(self.models.embedder, choose(self.models.detector, read_photo(photo)).crop)

    def strangers(self):
        for person in sorted((self.data / "lfw/walks").iterdir()):
            with suppress(Unusable):
                if not (query := self.query(min(person.iterdir()))).flaw:
                    yield query

    def passes(self, reader, case):
        """Each pass, with the name of whoever the truth marks there. A reflection in the door's glass has none."""
        marked, crew = Marked.read(case / "video.mp4", case / "truth.csv"), Crew(reader, lambda _, filmed: filmed)
        for filmed in crew.one(Recording(marked.video), lambda *_: None):
            if not isinstance(filmed, Finished):
                marks = [(mark, rect) for frame, rect in filmed.record.rects for mark in marked.at(frame)]
                names = Counter(mark.name for mark, rect in marks if overlaps(rect[None], mark.rect[None]).item() > 0.3)
                yield filmed, max(names, key=names.get, default=None)

    def command(self, *args, cores=None):
        """Wall seconds, peak megabytes, and standard output."""
        began, pin = time.perf_counter(), cores and (lambda: os.sched_setaffinity(0, cores))
        command, quiet = self.box.command("search", self.stills[0], *args, "--json"), subprocess.DEVNULL
        with subprocess.Popen(command, env=self.box.env, stdout=subprocess.PIPE, stderr=quiet, preexec_fn=pin) as run:
            output, peak = [], 0
            for line in run.stdout:  # it is still there while it prints
                with suppress(OSError, IndexError):
                    peak = peak or int(Path(f"/proc/{run.pid}/status").read_text().split("VmHWM:")[1].split()[0])
                output.append(line)
        assert run.returncode == 0
        return time.perf_counter() - began, peak / 1000, output


def tally(results):
    """`results` has, for each still, its name and the name and match of each candidate."""
    first = sum(found[0][0] == name for name, found in results)
    matched = sum((name, True) in found for name, found in results)
    wrong = sum(match and who not in (name, None) for name, found in results for who, match in found)
    return (
        f"of {len(results)} stills, own pass first {first}, own pass a match {matched}; others' passes matched {wrong}"
    )


def held(bench, options):
    """The made-up passes are drawn from the profile's populations, so they lie where real faces do."""
    embedder, rng, names = bench.models.embedder, np.random.default_rng(0), {}
    with open_database(DataFolder(bench.box.data)) as db:
        db.execute("PRAGMA cache_size = -1000000")
        for filmed, name in bench.passes(Reader(bench.models, bench.matcher, keep_rects=True), bench.doorway):
            passes.save(db, filmed.record, "Doorway", time.time())
            names[filmed.record.id] = name
        count, groups = options.passes - len(names), bench.matcher.profile.populations
        drawn = [
            rng.multivariate_normal(one.mean, one.covariance, count // len(groups) + 1, "ignore") for one in groups
        ]
        features = unit(rng.permutation(np.concatenate(drawn))[:count]).astype("f4")
        add_passes(db, embedder.fingerprint, features, apart=20)
    with open_database(DataFolder(bench.box.data)) as db:

        def search(query):
            return search_held(db, embedder, Scorer(bench.matcher, query), progress=lambda *_: None).ranking(db)

        results, seconds = [], []
        for still in bench.stills:
            began = time.perf_counter()
            ranking = search(bench.query(still))
            seconds.append(time.perf_counter() - began)
            results.append((still.stem, [(names.get(one.passer.id, "?"), one.match) for one in ranking.candidates]))
        began = time.perf_counter()
        db.execute("SELECT * FROM pass_features").fetchall()
        reference = time.perf_counter() - began
        print(f"{ranking.searched:,} passes, threshold {ranking.threshold:.3f}: {tally(results)}")
        print(f"From photo to ranking: median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s")
        print(f"Only reading features: {reference:.2f} s. The whole command: {bench.command('--reason', 'x')[0]:.2f} s")
        matches = [search(query).matches for query in islice(bench.strangers(), options.strangers)]
        print(f"{len(matches)} strangers' photos: {sum(matches)} matches")


def ranking(bench, options):
    for case in options.cases or [bench.doorway]:
        results = []
        for still in bench.stills:
            search, names = FilmedSearch(bench.models, bench.matcher, bench.query(still)), {}
            recording = Recording(case / "video.mp4")
            for filmed, name in bench.passes(replace(search.crew.reader, keep_rects=True), case):
                search.add(recording, search.crew.keep(recording, filmed))
                names[filmed.record.id] = name
            results.append((still.stem, [(names[one.passer.id], one.match) for one in search.ranking().candidates]))
        print(f"{case.name}: {tally(results)}", flush=True)


def cores(bench, options):
    (folder := bench.scratch / "recordings").mkdir()
    for number in range(options.files):
        shutil.copyfile(bench.doorway / "video.mp4", folder / f"{number}.mp4")
    allowed = sorted(os.sched_getaffinity(0))
    (one, _, alone), (two, _, shared) = (bench.command(folder, cores=allowed[:count]) for count in (1, 2))
    print(f"{options.files} files: {one:.1f} s on one core, {two:.1f} s on two, a ratio of {two / one:.2f}")
    print(f"The same result: {alone == shared}")


def memory(bench, options):
    for repeats in (options.repeats // 10, options.repeats):
        with av.open(str(path := bench.scratch / f"{repeats}.mp4"), "w") as out:
            stream, length = None, 0
            for _ in range(repeats):
                with av.open(str(bench.doorway / "video.mp4")) as source:
                    stream = stream or out.add_stream_from_template(source.streams.video[0])
                    for packet in filter(lambda one: one.size, source.demux(video=0)):
                        packet.pts, packet.dts, packet.stream = packet.pts + length, packet.dts + length, stream
                        out.mux(packet)
                    length += source.streams.video[0].duration
                    minutes = float(length * source.streams.video[0].time_base) / 60
        print(f"{minutes:.1f} minutes of a crowd: a peak of {bench.command(path)[1]:.0f} MB", flush=True)


if __name__ == "__main__":
    measures = {one.__name__: one for one in (held, ranking, cores, memory)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("data", type=Path)
    parser.add_argument("cases", type=Path, nargs="*")
    for option, default in {"passes": 100_000, "strangers": STRANGERS, "files": 8, "repeats": 40}.items():
        parser.add_argument(f"--{option}", type=int, default=default)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as place:
        measures[given.measure](Bench(given.data, Path(place)), given)
