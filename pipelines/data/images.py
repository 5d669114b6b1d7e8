"""Decoding the frames of pairs."""

import io
import os
import warnings
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from pipelines.data import video
from pipelines.data.records import Pair, Source
from pipelines.errors import InputError
from pipelines.files import MIB, file_digest, fingerprint
from pipelines.parallel import ordered_map
from pipelines.portable.frames import as_camera

MAX_FILE_MIB = 512
_REPLACE = "Replace or remove the file."
# The pixel limit here is the stricter one, and has its own message.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def check_file(path: str) -> None:
    if os.path.getsize(path) > MAX_FILE_MIB * MIB:
        raise InputError(f"{path}: larger than the limit of {MAX_FILE_MIB} MiB.", _REPLACE)


def decode(path: str) -> np.ndarray:
    """An image upright by its EXIF tag, at its own depth: grey (h, w) or BGR (h, w, 3)."""
    try:
        check_file(path)
        with open(path, "rb") as stream:
            content = stream.read()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.", "Check the path and its permissions.") from None
    video.check_size(path, _declared_pixels(content))
    try:
        image = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    except cv2.error:
        image = None
    if image is None:
        raise InputError(f"{path}: unreadable; it is cut short, damaged or not an image.", _REPLACE)
    video.check_size(path, image.shape[0] * image.shape[1])
    return image


def _declared_pixels(content: bytes) -> float:
    """From the header alone, so that a small file cannot claim gigabytes."""
    try:
        with Image.open(io.BytesIO(content), formats=("JPEG", "PNG", "TIFF", "BMP")) as header:
            return header.width * header.height
    except Image.DecompressionBombError:
        return float("inf")
    except OSError, ValueError, SyntaxError:
        return 0  # OpenCV reads more kinds of TIFF than Pillow does, and is the judge of the rest.


def read_frame(source: Source, camera: str) -> np.ndarray:
    """RGB as uint8 (h, w, 3) in RGB order; thermal as (h, w) at its own depth. Thread-safe."""
    if source.frame is None:
        return as_camera(decode(source.path), camera)
    return video.read_frame(source.path, source.frame, camera)


def read_pairs(pairs: Iterable[Pair]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Raw (rgb, thermal) frames in order, decoded a bounded distance ahead."""
    return ordered_map(lambda pair: (read_frame(pair.rgb, "rgb"), read_frame(pair.thermal, "thermal")), pairs)


def frame_digest(of_file: str, frame: int | None) -> str:
    return of_file if frame is None else fingerprint([of_file, frame])


def verify_unchanged(pairs: Iterable[Pair]) -> None:
    """Refuse pairs whose files no longer hold what they held when the records were made."""
    digest = cache(lambda path: file_digest(Path(path)))
    remedy = "Restore the file, or train again on the data as it is now."
    for pair in pairs:
        for source in (pair.rgb, pair.thermal):
            try:
                found = frame_digest(digest(source.path), source.frame)
            except OSError as error:
                raise InputError(f"{source.path}: {error.strerror}.", remedy) from None
            if source.digest and found != source.digest:
                raise InputError(f"{source.path}: has changed since it was first read.", remedy)
