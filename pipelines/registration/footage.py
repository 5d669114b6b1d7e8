"""A sample of a rig's frames, made ready for matching: gray, without bars, and with motion set apart."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from pipelines.data.sampling import evenly
from pipelines.portable.transform import Transform, grid

Frames = tuple[np.ndarray, np.ndarray]
# Frames are halved on arrival until they are under twice this size, which bounds memory and time.
KEPT_SIDE = 640
MOVING_VIEWS = 7


def resized(image: np.ndarray, size_wh: Sequence[int]) -> np.ndarray:
    method = cv2.INTER_AREA if size_wh[0] < image.shape[1] else cv2.INTER_CUBIC
    return cv2.resize(image, (int(size_wh[0]), int(size_wh[1])), interpolation=method)


def gray(frame: np.ndarray) -> np.ndarray:
    """Any frame as 8-bit gray. Deeper ones are stretched, less the few dead or saturated pixels."""
    if frame.ndim == 3:
        frame = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
    if frame.dtype == np.uint8:
        return frame
    frame = np.nan_to_num(frame.astype(np.float32))
    low, high = np.percentile(frame[::2, ::2], [0.2, 99.8])
    return ((frame.clip(low, high) - low) * (255 / max(high - low, 1e-6))).round().astype(np.uint8)


@dataclass
class Camera:
    """One camera's images, all showing the part `box` (x1, y1, x2, y2) of its raw frame."""

    images: list[np.ndarray]
    box: np.ndarray
    _halved: Camera | None = field(default=None, repr=False)

    @property
    def extent(self) -> np.ndarray:
        return self.box[2:] - self.box[:2]

    @property
    def centre(self) -> np.ndarray:
        return (self.box[2:] + self.box[:2]) / 2 - 0.5

    @property
    def radius(self) -> float:
        return float(np.hypot(*self.extent) / 2)

    def size(self, side: float) -> np.ndarray:
        """The width and height at which the images hold as many pixels as a 4:3 frame `side` wide."""
        return np.maximum(self.extent * side * np.sqrt(0.75 / self.extent.prod()), 1).round().astype(int)

    def at(self, size_wh: Sequence[int] | np.ndarray) -> list[np.ndarray]:
        """The images at a size, as float32. Starting from a cached half size is much the cheaper."""
        height, width = self.images[0].shape
        if width >= 2 * size_wh[0] and height > 1:
            if self._halved is None:
                self._halved = Camera([resized(i, (width // 2, height // 2)) for i in self.images], self.box)
            return self._halved.at(size_wh)
        return [resized(image, list(size_wh)).astype(np.float32) for image in self.images]

    def to_raw(self, size_wh: Sequence[int] | np.ndarray) -> np.ndarray:
        """The matrix that takes pixels of the images at a size to raw pixels."""
        scale = self.extent / size_wh
        shift = self.box[:2] + scale / 2 - 0.5
        return np.array([[scale[0], 0, shift[0]], [0, scale[1], shift[1]], [0, 0, 1]])

    def sees(self, points: np.ndarray) -> np.ndarray:
        inside = (points >= self.box[:2] - 0.5) & (points <= self.box[2:] - 0.5)
        return inside[..., 0] & inside[..., 1]


@dataclass
class Footage:
    """Matching views: a varied recording's pairs, or a static one's background and what moves in it."""

    rgb: Camera
    thermal: Camera
    static: bool = False

    def __len__(self) -> int:
        return len(self.rgb.images)

    def some(self, count: int) -> Footage:
        if count >= len(self):
            return self
        rgb, thermal = (Camera(evenly(c.images, count), c.box) for c in (self.rgb, self.thermal))
        return Footage(rgb, thermal, self.static)

    @cached_property
    def probes(self) -> np.ndarray:
        """Points spread over the thermal frame."""
        steps = (np.arange(24) + 0.5) / 24
        return (grid(steps, steps) * self.thermal.extent + self.thermal.box[:2] - 0.5).reshape(-1, 2)

    def overlap(self, transform: Transform) -> Frames:
        """The (rgb, thermal) places of the probes that both cameras see."""
        rgb = transform.to_rgb(self.probes)
        seen = self.rgb.sees(rgb)
        return rgb[seen], self.probes[seen]

    def distance(self, first: Transform, second: Transform) -> float:
        """How far two transforms disagree, on average over the first's overlap, in thermal pixels."""
        rgb, thermal = self.overlap(first)
        return float(np.linalg.norm(second.to_thermal(rgb) - thermal, axis=1).mean()) if len(rgb) else np.inf


def prepare(frames: Iterable[Frames]) -> Footage:
    """Raw (rgb, thermal) frames, which are not kept, to the views that are matched."""
    kept: tuple[list[np.ndarray], list[np.ndarray]] = [], []
    sizes: list[np.ndarray] = []
    for pair in frames:
        sizes = sizes or [np.array(frame.shape[1::-1]) for frame in pair]
        for images, frame, size in zip(kept, pair, sizes, strict=True):
            images.append(_reduced(gray(frame), size))
    rgb, thermal = (_without_bars(images, size) for images, size in zip(kept, sizes, strict=True))
    if len(rgb.images) > 1 and not (_is_static(rgb) and _is_static(thermal)):
        rgb, thermal = (Camera([_lifted(i) for i in each.images], each.box) for each in (rgb, thermal))
        return Footage(rgb, thermal)
    (rgb_still, rgb_moving), (thermal_still, thermal_moving) = _layers(rgb), _layers(thermal)
    shares = [min(_moved(a), _moved(b)) for a, b in zip(rgb_moving, thermal_moving, strict=True)]
    busy = evenly([index for index, share in enumerate(shares) if share > 0.002], MOVING_VIEWS)
    return Footage(
        Camera([_lifted(rgb_still), *(rgb_moving[index] for index in busy)], rgb.box),
        Camera([_lifted(thermal_still), *(thermal_moving[index] for index in busy)], thermal.box),
        static=True,
    )


def _reduced(image: np.ndarray, raw_wh: np.ndarray) -> np.ndarray:
    size = np.maximum(raw_wh // max(1, int(raw_wh.max()) // KEPT_SIDE), 1)
    return image if tuple(size) == image.shape[::-1] else resized(image, list(size))


def _lifted(image: np.ndarray) -> np.ndarray:
    """Brighten a dark image's shadows, whose edges a few lamps or warm bodies would otherwise drown."""
    if image[::4, ::4].mean() >= 64:
        return image
    if image.dtype == np.uint8:
        return cv2.LUT(image, np.sqrt(255 * np.arange(256)).round().astype(np.uint8))
    return np.sqrt(255 * image)


def _without_bars(images: list[np.ndarray], raw_wh: np.ndarray) -> Camera:
    brightest = np.maximum.reduce(images)
    # Medians, so that a timestamp written on a bar does not hide it.
    columns, rows = np.median(brightest[::4], axis=0), np.median(brightest[:, ::4], axis=1)
    left, right = _bar(columns), len(columns) - _bar(columns[::-1])
    top, bottom = _bar(rows), len(rows) - _bar(rows[::-1])
    box = np.array([left, top, right, bottom]) * np.tile(raw_wh / brightest.shape[::-1], 2)
    return Camera([image[top:bottom, left:right] for image in images], box)


def _bar(levels: np.ndarray) -> int:
    """The width of a flat, black run that ends in a step. A night sky fades instead."""
    run = int(np.argmax(np.abs(levels - levels[0]) > 3))
    is_bar = levels[0] <= 20 and 1 < run < 0.4 * len(levels) and levels[run : run + 3].max() > levels[0] + 10
    return run + 1 if is_bar else 0


def _is_static(camera: Camera) -> bool:
    small = np.stack(camera.at((40, 30)))
    detail = np.diff(small, axis=2).reshape(len(small), -1)
    usual = np.median(detail, axis=0)
    # Busy traffic on a faint background leaves frames unlike as wholes, but most of their pixels alike.
    if len(small) >= 6 and np.median(np.abs(detail - usual)) < 0.3 * np.median(np.abs(usual)):
        return True
    likeness = detail @ usual / (np.linalg.norm(detail, axis=1) * np.linalg.norm(usual) + 1e-6)
    # A few unlike frames each resemble their own median a little; a static scene's match it.
    return bool(np.median(likeness) > (0.95 if len(small) < 4 else 0.8))


def _layers(camera: Camera) -> tuple[np.ndarray, list[np.ndarray]]:
    """The background, and each frame's departure from it where that stands clear of the noise."""
    if len(camera.images) < 3:
        return np.array(camera.images, np.float32).mean(axis=0), []
    background = _median(camera.images)
    moving = []
    for image in camera.images:
        change = cv2.blur(image - background, (3, 3))
        change -= np.median(change[::8, ::8])
        noise = 2 + 6 * np.median(np.abs(change[::8, ::8]))
        moving.append(change - change.clip(-noise, noise))
    return background, moving


def _median(images: list[np.ndarray]) -> np.ndarray:
    """The mean of each pixel's middle values. Sorting whole images is many times faster than `np.median`."""
    ranked = list(images)
    for turn in range(len(ranked)):
        for i in range(turn % 2, len(ranked) - 1, 2):
            ranked[i : i + 2] = np.minimum(ranked[i], ranked[i + 1]), np.maximum(ranked[i], ranked[i + 1])
    third = len(ranked) // 3
    return np.array(ranked[third : len(ranked) - third], np.float32).mean(axis=0)


def _moved(change: np.ndarray) -> float:
    return float((np.abs(change[::2, ::2]) > 4).mean())
