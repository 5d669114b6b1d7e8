"""Reading video frames, in order or by number. Frames count from 0 in the order that they are shown."""

import os
import threading
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import dropwhile, islice
from pathlib import Path
from typing import Any

import numpy as np

from pipelines.errors import InputError

MAX_PIXELS = 64_000_000
OPEN_PER_THREAD = 4
_local = threading.local()


def check_size(path: str, pixels: float) -> None:
    if pixels > MAX_PIXELS:
        raise InputError(
            f"{path}: larger than the limit of {MAX_PIXELS // 10**6} megapixels.", "Scale it down."
        )


@contextmanager
def _opened(path: str) -> Iterator[Any]:
    """The file's first video stream."""
    import av

    remedy = "Replace the file, or convert it with ffmpeg."
    # A playlist saved under a video's name could otherwise make FFmpeg open other files or addresses.
    containers = {"format_whitelist": "mov,matroska,avi,mpegts,mpeg,asf"}
    try:
        with av.open(Path(path).absolute(), container_options=containers) as file:
            if not file.streams.video or file.streams.video[0].codec_context is None:
                raise InputError(f"{path}: holds no video that can be decoded.", remedy)
            stream = file.streams.video[0]
            check_size(path, stream.codec_context.width * stream.codec_context.height)
            yield stream
    except av.FFmpegError as error:
        raise InputError(f"{path}: unreadable as a video ({error.strerror}).", remedy) from None


def _rate(stream: Any) -> float:
    return float(stream.guessed_rate or stream.average_rate or 25)


def video_fps(path: str | os.PathLike[str]) -> float:
    with _opened(os.fspath(path)) as stream:
        return _rate(stream)


def expected_frames(path: str) -> int:
    """What the header promises, for a progress bar; 0 if it does not tell."""
    with _opened(path) as stream:
        return stream.frames or round((stream.container.duration or 0) / 1e6 * _rate(stream))


def _pixels(frame: Any, camera: str) -> np.ndarray:
    deep = frame.format.components[0].bits > 8
    pixels = frame.to_ndarray(format="rgb24" if camera == "rgb" else "gray16le" if deep else "gray")
    return np.ascontiguousarray(np.rot90(pixels, round(getattr(frame, "rotation", 0) / 90)))


def timed_frames(path: str, camera: str) -> Iterator[tuple[float, np.ndarray]]:
    """Every frame, with its seconds since the first."""
    with _opened(path) as stream:
        start = None
        # AVI has no display times: what FFmpeg reports for it is the order of decoding.
        counted = stream.container.format.name == "avi" and stream.codec_context.has_b_frames
        for number, frame in enumerate(stream.container.decode(stream)):
            seconds = number / _rate(stream) if counted or frame.time is None else frame.time
            start = seconds if start is None else start
            yield seconds - start, _pixels(frame, camera)
        if start is None:
            raise InputError(f"{path}: holds no frames.", "Replace the file.")


@lru_cache(64)
def _key_frames(path: str, version: int) -> list[tuple[int, int]]:
    """The (number, display time) of the frames that decoding can start at, from the packets alone."""
    with _opened(path) as stream:
        name = stream.container.format.name
        if name.startswith("mpeg") or (name == "avi" and stream.codec_context.has_b_frames):
            return [(0, 0)]  # Seeking is inexact in these.
        packets = [
            (packet.pts, packet.is_keyframe)
            for packet in stream.container.demux(stream)
            if packet.size and not packet.is_discard
        ]
    if any(pts is None for pts, _ in packets):
        return [(0, 0)]
    return [(0, 0), *((number, pts) for number, (pts, key) in enumerate(sorted(packets)) if key and number)]


def _frames_from(path: str, number: int, pts: int) -> Iterator[Any]:
    with _opened(path) as stream:
        stream.codec_context.thread_count = 1  # Callers bring their own threads, and may fork.
        if number:
            stream.container.seek(pts, stream=stream)
        yield from dropwhile(lambda frame: number and frame.pts < pts, stream.container.decode(stream))


def read_frame(path: str, number: int, camera: str) -> np.ndarray:
    """One frame. Each thread keeps its place in a file, so reading in order decodes each frame once."""
    try:
        version = os.stat(path).st_ctime_ns
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.", "Check the path and its permissions.") from None
    keys = _key_frames(path, version)
    start, pts = keys[bisect_right(keys, number, key=lambda key: key[0]) - 1]
    # A forked worker must not share its parent's file position.
    places = vars(_local).setdefault(str(os.getpid()), {})
    at, frame, frames = places.pop((path, version), (-2, None, None))
    if not start - 1 <= at <= number:
        at, frames = start - 1, _frames_from(path, start, pts)
    if at < number:
        frame = next(islice(frames, number - at - 1, None), None)
    if frame is None:
        raise InputError(f"{path}: has no frame {number}.", "Check that the video has not been replaced.")
    places[path, version] = number, frame, frames
    if len(places) > OPEN_PER_THREAD:
        del places[next(iter(places))]
    return _pixels(frame, camera)
