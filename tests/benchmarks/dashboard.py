"""Time every page and listing of a real daemon, over HTTP, with a camera running and a large synthetic database.

python -m tests.benchmarks.dashboard --people 10000 --hits 100000
"""

import argparse
import http.cookiejar
import os
import random
import re
import statistics
import tempfile
import time
import urllib.parse
import urllib.request
from pathlib import Path

import numpy as np

from device.base.folder import DataFolder
from device.store import cameras, users
from device.store.database import writing
from device.store.pictures import jpeg
from doorsight.demo import clip
from models.fetch import Folders
from models.load import load_models
from tests.support import assets
from tests.support.database import open_database
from tests.support.processes import Box

PASSWORD = "only for the benchmark"
LANDMARKS = "[[38, 52], [74, 52], [56, 72], [42, 92], [71, 92]]"
SYLLABLES = [first + second for first in "bdfgklmnprst" for second in "aeiou"]
DAYS = 29


def fill(db, embedder, people, hits):
    """Rows as the product writes them, but with tiny pictures and random features. Half the hits await review."""
    draw, picture, now = random.Random(0), jpeg(np.zeros((8, 8, 3), np.uint8)), time.time()
    ids = [draw.randbytes(16).hex() for _ in range(people)]
    vectors = np.random.default_rng(0).standard_normal((people, 128)).astype("<f4")
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)

    def insert(table, **row):
        db.conn.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", [*row.values()])

    db.execute("PRAGMA cache_size = -1000000")
    with writing(db):
        for person, vector in zip(ids, vectors, strict=True):
            name = " ".join("".join(draw.choices(SYLLABLES, k=3)) for _ in range(2))
            insert("people", id=person, name=name.title(), folded=name, list_id="watchlist", created=now, revision=0)
            crop = {"landmarks": LANDMARKS, "confidence": 1, "picture": picture}
            insert("photos", id=person, person_id=person, digest=person, added=now, **crop)
            insert("features", person_id=person, fingerprint=embedder.fingerprint, vectors=vector.tobytes(), count=1)
        for number in range(hits):
            when, hit, camera = now - DAYS * 86_400 * (1 - number / hits), draw.randbytes(16).hex(), f"door{number % 4}"
            both = {"id": hit, "person_id": draw.choice(ids), "camera_id": camera, "camera": camera}
            both |= {"score": 0.6, "threshold": 0.5}
            verdict = draw.choice([None, None, "confirmed", "rejected"])
            insert("passes", **both, started=when, ended=when, embeddings=3, width=80)
            insert("hits", **both, list="watchlist", alerts=1, time=when, last_seen=when, near_tie=0, verdict=verdict)
            insert("audit", time=when, actor="benchmark", action="confirm hit", subject=hit)
        insert("hit_pictures", hit_id=hit, face=picture, scene=picture)
        for yaw, quality in np.ndindex(4, 5):
            for kind in ("pooled", "random"):
                insert("pass_faces", pass_id=hit, yaw_bin=yaw, quality_bin=quality, kind=kind, **crop)
    return both["person_id"], hit, now - DAYS * 86_400 * 0.99


def paths(person, hit, long_ago, camera):
    listings = ["", "?status=unreviewed", "?status=held", "?q=a", "?q=nobody", "?camera_id=door1&list=none"]
    listings += [f"?person_id={person}", f"?before={long_ago}_0"]
    listings += ["?alerts=false", "?external_id=none"]
    searches = ["", "?q=a", "?q=nobody", "?page=99999", "?list=watchlist&page=99999"]
    return [
        *("/", "/alarms", "/live/latest", f"/live/{camera}.jpg", f"/hits/{hit}", f"/hits/{hit}/face.jpg"),
        *(f"{base}/hits{query}" for base in ("", "/api/v1") for query in listings),
        *(f"{base}/people{query}" for base in ("", "/api/v1") for query in searches),
        *("/passes", "/passes?unmatched=1", f"/passes/{hit}?q=a", f"/people/{person}", "/people/new", "/lists"),
        *("/import", "/cameras", "/cameras/new", f"/cameras/{camera}", "/account", "/system", "/system/users"),
        *("/report", "/api/v1/cameras", "/api/v1/lists", "/api/v1/health"),
        *("/system/tokens", "/system/audit", "/system/audit?q=nothing", f"/api/v1/hits/{hit}/reviews"),
    ]


def logged_in(url):
    cookies = urllib.request.HTTPCookieProcessor(http.cookiejar.CookieJar())
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), cookies)
    token = re.search('"csrf-token" content="([^"]+)"', opener.open(f"{url}/login").read().decode())[1]
    form = {"name": "admin", "password": PASSWORD, "csrf_token": token}
    opener.open(f"{url}/login", urllib.parse.urlencode(form).encode()).read()
    return opener


def measure(url, wanted, rounds):
    """Milliseconds. The paths take turns, so that each meets the camera both busy and idle."""
    opener, times = logged_in(url), {path: [] for path in wanted}
    for _ in range(rounds + 1):
        for path in wanted:
            start = time.perf_counter()
            with opener.open(url + path) as answer:
                answer.read()
                assert answer.url == url + path, "logged out"
            times[path].append((time.perf_counter() - start) * 1000)
    return {path: taken[1:] for path, taken in times.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("people", 10_000), ("hits", 100_000), ("rounds", 40)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, clip.camera(clip.frames(*clip.portraits())) as address:
        folders = Folders(assets.MODELS, Path(scratch) / "models")
        embedder, box = load_models(folders).embedder, Box(Path(scratch) / "data", folders)
        with open_database(DataFolder(box.data)) as db:
            users.add(db, "admin", "admin", PASSWORD, "benchmark")
            wanted = paths(
                *fill(db, embedder, options.people, options.hits), cameras.add(db, "Door", address, "benchmark").id
            )
        with box.daemon() as daemon:
            time.sleep(5)  # for the camera to connect
            times = measure(daemon.url, wanted, options.rounds)
    print(f"{options.people:,} people, {options.hits:,} hits; load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    print("median ms  95th ms")
    for p95, path in sorted(((np.percentile(taken, 95), path) for path, taken in times.items()), reverse=True):
        print(f"{statistics.median(times[path]):9.1f} {p95:8.1f}  {re.sub('[0-9a-f]{12,}', 'ID', path)}")


if __name__ == "__main__":
    main()
