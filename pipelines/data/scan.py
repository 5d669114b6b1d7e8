"""Decoding every frame once, and remembering what it showed for as long as its file stays the same."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pipelines import progress
from pipelines.data import images, names, video
from pipelines.data.duplicates import thumbnail
from pipelines.errors import InputError, RgbtError
from pipelines.files import file_digest
from pipelines.parallel import ordered_map
from pipelines.portable.frames import as_camera
from pipelines.portable.thermal import depth_of

FILE = "frames-1.sqlite"  # The number changes with what is stored.
CHUNK = 16
COMMIT_EVERY = 1024
FALSE_COLOUR = 16  # mean spread of a pixel's channels, in grey levels
_TABLES = """
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS files (path, camera, stamp, digest, PRIMARY KEY (path, camera)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS frames (digest, camera, seconds, width, height, depth, coloured, thumbnail);
CREATE INDEX IF NOT EXISTS by_digest ON frames (digest, camera);
"""
_Row = tuple[float, int, int, str, bool, bytes]


class Frame(NamedTuple):
    """`row` finds the frame's thumbnail in the cache."""

    digest: str
    seconds: float
    size_wh: tuple[int, int]
    depth: str
    coloured: bool
    row: int


class FrameCache:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database

    def scan(self, stamps: dict[str, str], camera: str, problems: list[str]) -> dict[str, list[Frame]]:
        """The frames of each readable file among `stamps`. Only new and changed files are opened."""
        known = self.database.execute("SELECT path, stamp, digest FROM files WHERE camera = ?", [camera])
        digests = {path: digest for path, stamp, digest in known if stamps.get(path) == stamp}
        self._read({path: stamps[path] for path in stamps if path not in digests}, camera, digests, problems)
        frames: dict[str, list[Frame]] = {digest: [] for digest in digests.values()}
        shared: dict[tuple[int, int, str], tuple[tuple[int, int], str]] = {}
        columns = "digest, seconds, width, height, depth, coloured, rowid"
        query = f"SELECT {columns} FROM frames WHERE camera = ? ORDER BY rowid"
        for digest, seconds, width, height, depth, coloured, row in self.database.execute(query, [camera]):
            if digest in frames:
                form = shared.setdefault((width, height, depth), ((width, height), depth))
                frames[digest].append(Frame(digest, seconds, *form, coloured, row))
        return {path: frames[digest] for path, digest in digests.items()}

    def _read(
        self, stamps: dict[str, str], camera: str, digests: dict[str, str], problems: list[str]
    ) -> None:
        if not stamps:
            return
        query = "SELECT DISTINCT digest FROM frames WHERE camera = ?"
        decoded = {digest for (digest,) in self.database.execute(query, [camera])}

        def read(path: str) -> tuple[str, str, list[_Row]] | str:
            try:
                if names.extension(path) not in names.VIDEOS:
                    images.check_file(path)
                digest = file_digest(Path(path))
                return path, digest, [] if digest in decoded else _describe(path, camera)
            except OSError as error:
                return f"{path}: unreadable ({error.strerror})."
            except InputError as error:
                return error.cause

        paths = list(stamps)
        size = 1 if names.extension(paths[0]) in names.VIDEOS else CHUNK
        chunks = (paths[start : start + size] for start in range(0, len(paths), size))
        results = (
            each for done in ordered_map(lambda chunk: list(map(read, chunk)), chunks) for each in done
        )
        for count, result in enumerate(progress.track(results, f"Reading {camera} files", len(paths)), 1):
            if isinstance(result, str):
                problems.append(result)
                continue
            path, digest, rows = result
            if digest not in decoded:
                decoded.add(digest)
                rows_in = ((digest, camera, *row) for row in rows)
                self.database.executemany("INSERT INTO frames VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows_in)
            self.database.execute(
                "REPLACE INTO files VALUES (?, ?, ?, ?)", [path, camera, stamps[path], digest]
            )
            digests[path] = digest
            if count % COMMIT_EVERY == 0 or size == 1:
                self.database.commit()
        self.database.commit()

    def thumbnail(self, row: int) -> bytes:
        return bytes(
            self.database.execute("SELECT thumbnail FROM frames WHERE rowid = ?", [row]).fetchone()[0]
        )


def _describe(path: str, camera: str) -> list[_Row]:
    def row(seconds: float, frame: np.ndarray, coloured: bool = False) -> _Row:
        return seconds, frame.shape[1], frame.shape[0], depth_of(frame), coloured, thumbnail(frame).tobytes()

    if names.extension(path) in names.VIDEOS:
        return [row(*timed) for timed in video.timed_frames(path, camera)]
    image = images.decode(path)
    coloured = camera == "thermal" and image.ndim == 3 and np.ptp(image[::16, ::16], 2).mean() > FALSE_COLOUR
    return [row(0, as_camera(image, camera), bool(coloured))]


def _connect(path: Path) -> sqlite3.Connection:
    database = sqlite3.connect(path)
    if path.stat().st_size:
        try:
            database.execute("SELECT count(*) FROM files").fetchone()
        except sqlite3.DatabaseError:
            database.close()
            path.unlink()
            database = sqlite3.connect(path)
    return database


@contextmanager
def frame_cache(folder: Path) -> Iterator[FrameCache]:
    """A damaged cache is started afresh. The caller holds the folder's lock."""
    try:
        with closing(_connect(folder / FILE)) as database:
            database.executescript(_TABLES)
            yield FrameCache(database)
    except sqlite3.DatabaseError as error:
        raise RgbtError(
            f"{folder / FILE}: {error}.", "Check the free space; if there is some, delete this cache file."
        ) from None
