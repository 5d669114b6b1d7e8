"""The board runner: raw pairs to boxes with only JetPack's Python, NumPy, OpenCV and TensorRT."""

import argparse
import os
import sys
import time
from itertools import zip_longest
from pathlib import Path
from typing import Any, Dict, Iterator, List, Optional, Tuple

import cv2

from ..errors import InputError, RgbtError
from .boxes import Detections
from .bundle import Bundle, read_bundle
from .coco_stream import DETECTIONS, OPENING, CocoStream
from .frames import FRAMES, Frame, as_camera, checked_pair, frame_size, in_frame, output_frame
from .network import CAMERAS, Network
from .onnx_session import OnnxSession
from .parity import probe_fault
from .tensorrt_engine import TensorRtEngine

IMAGES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp", ".pgm", ".ppm")
_PREDICT = "`rgbt predict` on a PC can pair them by time or by a table."


def _open_network(bundle: Bundle, backend: str, half: bool) -> Network:
    half = half and backend == "tensorrt"
    try:
        network = TensorRtEngine(bundle, half) if backend == "tensorrt" else OnnxSession(bundle.graph())
    except ImportError as error:
        raise RgbtError(f"{error}.", "Use JetPack's own python3, which has TensorRT.") from None
    # TensorRT on an Orin computes its fp32 in TF32, so only ONNX Runtime is held to the strict limit.
    fault = probe_fault(network, bundle.card.input_wh, bundle.probe, exact=backend != "tensorrt")
    if fault and half:
        print(f"Warning: in fp16, {fault}. Using fp32.", file=sys.stderr)
        del network
        return _open_network(bundle, backend, False)
    if fault:
        raise RgbtError(f"{backend} fails the parity check here: {fault}.", "Export with another --target.")
    return network


class BoardPredictor:
    """`BoardPredictor(folder)(rgb, thermal)`, like `Predictor` for one pair."""

    def __init__(self, folder: Any, backend: str = "tensorrt", half: bool = True) -> None:
        bundle = read_bundle(Path(folder))
        self.card, self.rig, self.classes = bundle.card, bundle.rig, bundle.card.classes
        self._network = _open_network(bundle, backend, half)

    def __call__(self, rgb: Frame = None, thermal: Frame = None, frame: Optional[str] = None) -> Detections:
        pair = self.card.prepare(self.rig, *checked_pair(self.card, rgb, thermal))
        boxes, scores = self._network(pair.rgb[None], pair.thermal[None])
        found = self.card.detections(boxes[0], scores[0], pair.frame_wh)
        return in_frame(found, self.rig, output_frame(frame, rgb is not None))


def _images(place: Path) -> Dict[str, Path]:
    """By path under the folder, less the suffix."""
    found: Dict[str, Path] = {}
    for path in sorted(place.rglob("*")):
        under = path.relative_to(place)
        if path.suffix.lower() in IMAGES and not any(part.startswith(".") for part in under.parts):
            name = under.with_suffix("").as_posix()
            if found.setdefault(name, path) != path:
                raise InputError(f"{path} and {found[name]} have the same name.", "Remove one of them.")
    if not found:
        raise InputError(f"{place}: holds no images.", "Give a folder of images, an image or a video.")
    return found


def _read_image(path: Path, camera: str) -> Frame:
    image = cv2.imread(str(path), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    if image is None:
        raise InputError(f"{path}: cannot be read as an image.", "Replace or remove the file.")
    return as_camera(image, camera)


def _read_video(capture: Any, camera: str) -> Iterator[Frame]:
    while capture.grab():
        yield as_camera(capture.retrieve()[1], camera)


def _video_pairs(places: Dict[str, Path]) -> Iterator[Tuple[str, Dict[str, Frame]]]:
    captures = {camera: cv2.VideoCapture(str(path.resolve())) for camera, path in places.items()}
    for camera, capture in captures.items():
        if not capture.isOpened():
            raise InputError(f"{places[camera]}: cannot be read as a video.", "Convert it with ffmpeg.")
    rates = [capture.get(cv2.CAP_PROP_FPS) for capture in captures.values()]
    if max(rates) > 1.0001 * min(rates):
        raise InputError("The two videos differ in frame rate.", _PREDICT)
    streams = [_read_video(capture, camera) for camera, capture in captures.items()]
    for number, frames in enumerate(zip_longest(*streams)):
        if any(frame is None for frame in frames):
            raise InputError(f"One video ends after {number} frames, and the other goes on.", _PREDICT)
        yield str(number), dict(zip(captures, frames))


def read_pairs(places: Dict[str, Path]) -> Iterator[Tuple[str, Dict[str, Frame]]]:
    """Two images, two folders paired by name, or two videos paired frame by frame."""
    for path in places.values():
        if not path.exists():
            raise InputError(f"{path}: does not exist.", "Check the path.")
    kinds = {"folder" if path.is_dir() else path.suffix.lower() in IMAGES for path in places.values()}
    if len(kinds) != 1:
        raise InputError("Give --rgb and --thermal as two images, two folders or two videos.")
    if kinds == {False}:
        yield from _video_pairs(places)
        return
    first = next(iter(places.values()))
    files = {
        camera: _images(path) if path.is_dir() else {first.stem: path} for camera, path in places.items()
    }
    names = sorted({name for listed in files.values() for name in listed})
    for camera, listed in files.items():
        lacking = [name for name in names if name not in listed]
        if lacking:
            raise InputError(f"{places[camera]}: has no partner for '{lacking[0]}'.", _PREDICT)
    for name in names:
        yield name, {camera: _read_image(listed[name], camera) for camera, listed in files.items()}


def _detect(folder: Path, options: argparse.Namespace) -> None:
    path = options.out / DETECTIONS
    if path.exists():
        with path.open("rb") as earlier:
            if earlier.read(len(OPENING)) != OPENING.encode():
                raise InputError(f"{path}: exists, and rgbt did not write it.", "Choose another --out.")
    places = {camera: getattr(options, camera) for camera in CAMERAS if getattr(options, camera)}
    frame = output_frame(options.frame, "rgb" in places)
    predictor = BoardPredictor(folder, options.backend, not options.fp32)
    options.out.mkdir(parents=True, exist_ok=True)
    partial, start = path.with_name(f".partial-{path.name}"), time.monotonic()
    try:
        with CocoStream(partial, predictor.classes, {"frame": frame}) as output:
            for name, frames in read_pairs(places):
                rgb, thermal = (frames.get(camera) for camera in CAMERAS)
                output.add(
                    name, frame_size(predictor.rig, frame, rgb, thermal), predictor(rgb, thermal, frame)
                )
        partial.replace(path)
    finally:
        if partial.exists():
            os.remove(str(partial))
    rate = output.images / (time.monotonic() - start)
    print(f"{output.detections} detections in {output.images} pairs, {rate:.1f} pairs a second: {path}")


def main(folder: Path, arguments: Optional[List[str]] = None) -> int:
    parser = argparse.ArgumentParser(description="Detect objects in raw RGB + thermal pairs.")
    for camera in CAMERAS:
        parser.add_argument(f"--{camera}", type=Path, help="an image, a folder or a video")
    parser.add_argument("--out", type=Path, required=True, help=f"the folder for {DETECTIONS}")
    parser.add_argument("--frame", choices=FRAMES, help="whose pixels the boxes are in (default: rgb)")
    parser.add_argument("--backend", choices=("tensorrt", "onnxruntime"), default="tensorrt")
    parser.add_argument("--fp32", action="store_true", help="build the engine without fp16")
    try:
        _detect(folder, parser.parse_args(arguments))
    except (RgbtError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return getattr(error, "exit_status", 1)
    return 0
