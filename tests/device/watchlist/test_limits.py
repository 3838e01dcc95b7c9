"""Input past each stated limit is refused before it can use much memory."""

import struct
import subprocess
import sys
import zipfile
import zlib

import pytest

from device.store import cameras, lists, people, users
from device.store.people import Details
from device.watchlist import tree
from device.watchlist.csv_rows import MAX_LINES
from device.watchlist.photo_files import MAX_BYTES
from models.errors import UserError

HEADER = b"name,photo\n"
CAPPED_IMPORT = """
import resource, sys
from pathlib import Path
from device.watchlist.sources import ImportSource, items_of
from device.watchlist.photo_files import decode_photo
from models.errors import UserError

in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 150 * 2**20,) * 2)
try:
    with items_of(ImportSource(Path(sys.argv[1])), None) as items:
        for item in items:
            decode_photo(item.offers[0].load())
except UserError as error:
    print(error)
"""


def sparse(path, size):
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as file:
        file.truncate(size)


def heavy_photo(path):
    sparse(path / "Ada.jpg", 2**31)


def heavy_table(path):
    sparse(path, 2**31)


def heavy_index(path):
    sparse(path / tree.INDEX, 2**31)


def many_pixels(path):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", 30_000, 30_000, 8, 2, 0, 0, 0)
    path.mkdir()
    (path / "Ada.png").write_bytes(b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(b"IDAT" + zlib.compress(bytes(999))))


def many_lines(path):
    path.write_bytes(HEADER + b"\n" * 20 * MAX_LINES)


def long_line(path):
    path.write_bytes(HEADER + b"," * 30_000_000)


def swelling_zip(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive, archive.open("Ada.jpg", "w") as member:
        for _ in range(200):
            member.write(bytes(2**20))


def many_members(path):
    """One empty member, listed over and over."""
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("Ada.jpg", b"")
    data, count = path.read_bytes(), 2 * tree.MAX_FILES
    start, end = data.index(b"PK\x01\x02"), data.index(b"PK\x05\x06")
    size = (end - start) * count
    wide_end = struct.pack("<4sQ2H2L4Q", b"PK\x06\x06", 44, 45, 45, 0, 0, count, count, size, start)
    locator = struct.pack("<4sLQL", b"PK\x06\x07", 0, start + size, 1)
    path.write_bytes(data[:start] + data[start:end] * count + wide_end + locator + data[end:])


@pytest.mark.parametrize(
    ("make", "refusal"),
    [
        (heavy_photo, "larger than 100 MB"),
        (heavy_table, "larger than 100 MB"),
        (heavy_index, "larger than 400 MB"),
        (many_pixels, "over 110 megapixels"),
        (many_lines, "more than 1,100,000 lines"),
        (long_line, "over 50,000 characters in line 2"),
        (swelling_zip, "over 20 times its size"),
        (many_members, "more than 500,000 files"),
    ],
)
def test_a_file_past_a_limit_is_refused_under_a_cap_on_memory(tmp_path, make, refusal):
    make(path := tmp_path / "input")
    done = subprocess.run([sys.executable, "-c", CAPPED_IMPORT, path], capture_output=True, text=True, timeout=300)
    assert refusal in done.stdout, done.stderr


def test_a_folder_of_too_many_files_is_refused(watchlist, tmp_path, monkeypatch):
    monkeypatch.setattr(tree, "MAX_FILES", 3)
    for number in range(4):
        sparse(tmp_path / "in" / f"{number}.jpg", 0)
    with pytest.raises(UserError, match="more than 3 files"):
        watchlist.load(tmp_path / "in")


def test_the_index_of_a_large_export_may_outweigh_any_photo(watchlist, tmp_path):
    (path := tmp_path / "export" / tree.INDEX).parent.mkdir()
    path.write_text(
        '{"format": 1, "people": [], "lists": [{"id": "a", "name": "b", "alerts": true}]}'.ljust(MAX_BYTES + 1)
    )
    watchlist.load(path.parent)
    path.unlink()
    assert lists.lookup(watchlist.db, "b")


@pytest.mark.parametrize(
    ("limit", "store"),
    [
        (200, lambda db, text: people.add(db, text, "test")),
        (200, lambda db, text: people.add(db, "Ada", "test", Details(external_id=text))),
        (500, lambda db, text: people.add(db, "Ada", "test", Details(reason=text))),
        (5000, lambda db, text: people.add(db, "Ada", "test", Details(notes=text))),
        (200, lambda db, text: people.search(db, text)),
        (60, lambda db, text: lists.add(db, text, True, "test")),
        (60, lambda db, text: cameras.add(db, text, "rtsp://127.0.0.1:1/stream", "test")),
        (64, lambda db, text: users.add(db, text, "admin", "a long password", "test")),
        (256, lambda db, text: users.add(db, "Ada", "admin", text, "test")),
    ],
)
def test_text_is_taken_up_to_its_limit(db, limit, store):
    with pytest.raises(UserError, match=f"{limit:,}"):
        store(db, "é" * (limit + 1))
    store(db, "é" * limit)
