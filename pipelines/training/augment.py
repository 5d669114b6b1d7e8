"""Augmentation. The host draws a few numbers for each pair; the device applies them to the pixels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pipelines.portable.boxes import Truth, areas
from pipelines.spec.train import AugmentSpec

AROUND_OBJECT = 0.75
"""The share of windows that are placed to hold a box, where the window is smaller than the frame."""
MIN_VISIBLE = 0.3
"""A box with less than this share in view becomes an ignore region."""
SHIFTED = 0.3
"""The share of pairs in which one camera slips."""
LUMA = np.array([0.299, 0.587, 0.114])
CHANNELS = {"rgb": slice(0, 3), "thermal": slice(3, 4)}


def seen_within(truth: Truth, rectangle: np.ndarray) -> Truth:
    seen = truth.boxes.clip(np.tile(rectangle[:2], 2), np.tile(rectangle[2:], 2))
    cut = areas(seen) < MIN_VISIBLE * areas(truth.boxes)
    return truth._replace(boxes=seen, ignore=truth.ignore | cut).select(areas(seen) > 0)


def draw_object(rng: np.random.Generator, truth: Truth) -> np.ndarray:
    """A class first, then one of its boxes, so that rare classes are seen more often."""
    objects = truth.select(~truth.ignore)
    return rng.choice(objects.boxes[objects.labels == rng.choice(np.unique(objects.labels))])


class View(NamedTuple):
    """A point of the frame at p appears in the window at `p * scale + offset`. A mirror's x scale is < 0."""

    scale: np.ndarray
    offset: np.ndarray

    def carry(self, truth: Truth, window_wh: np.ndarray) -> Truth:
        corners = truth.boxes.reshape(-1, 2, 2) * self.scale + self.offset
        whole = np.sort(corners, axis=1).reshape(-1, 4).astype(np.float32)
        return seen_within(truth._replace(boxes=whole), np.array([0, 0, *window_wh], np.float32))


def draw_view(
    rng: np.random.Generator, spec: AugmentSpec, truth: Truth, frame_wh: np.ndarray, window_wh: np.ndarray
) -> View:
    """The one geometric draw that serves both images and the boxes. Sizes are in the network's pixels."""
    scale = np.full(2, spec.zoom ** rng.uniform(-1, 1))
    spare, slack = window_wh - frame_wh * scale, spec.move * window_wh
    low, high = np.minimum(spare, 0) - slack, np.maximum(spare, 0) + slack
    offset = rng.uniform(low, high) if spec.move or spec.crop_wh or spec.zoom > 1 else np.zeros(2)
    if spec.crop_wh and not truth.ignore.all() and rng.random() < AROUND_OBJECT:
        box = draw_object(rng, truth)
        offset = (rng.uniform(0.1, 0.9, 2) * window_wh - (box[:2] + box[2:]) / 2 * scale).clip(low, high)
    if rng.random() < spec.flip:
        # Mirrored about the part of the window that the frame fills when nothing else moves it.
        scale[0], offset[0] = -scale[0], (frame_wh[0] if not offset.any() else window_wh[0]) - offset[0]
    return View(scale, offset)


def draw_slips(rng: np.random.Generator, spec: AugmentSpec, frame_width: float) -> np.ndarray:
    """(camera, xy): how far each camera's picture lies from the boxes."""
    slips = np.zeros((2, 2))
    if rng.random() < SHIFTED:
        slips[rng.integers(2)] = rng.uniform(-1, 1, 2) * spec.camera_shift * frame_width
    return slips


def draw_tone(rng: np.random.Generator, spec: AugmentSpec) -> np.ndarray:
    """(4, 5): an affine map of the RGB and thermal values."""
    exposure, contrast, saturation, *levels = rng.uniform(-1, 1, 5) * spec.gain
    tint = 1 + rng.uniform(-1, 1, (3, 1)) * spec.gain / 5
    tone = np.zeros((4, 5))
    tone[:3, :3] = (LUMA + (np.eye(3) - LUMA) * (1 + 2 * saturation)) * tint * np.exp(1.5 * exposure)
    tone[3, 3] = np.exp(1.5 * contrast)
    tone[:3, 4], tone[3, 4] = np.array(levels) * 40
    if rng.random() < spec.lighting:
        if rng.random() < 0.5:
            tone[:3] *= rng.uniform(0.08, 0.4)
        else:
            tone[:3] *= rng.uniform(1.5, 3)
            tone[:3, 4] += rng.uniform(0, 90)
    if rng.random() < spec.polarity:
        tone[3] = np.array([0, 0, 0, 0, 255]) - tone[3]
    return tone


def draw_lost(rng: np.random.Generator, spec: AugmentSpec, optional: Sequence[str]) -> str | None:
    """Which of the `optional` cameras is black, if any."""
    draw = rng.random()
    for camera in optional:
        draw -= spec.dropout_by_camera[camera]
        if draw < 0:
            return camera
    return None


def _pasted(windows: Tensor, patches: Tensor) -> Tensor:
    """Within its row of `patches` (N, 4), each of `windows` (N, C, H, W) shows the one before it."""
    down, across = (torch.arange(side, device=windows.device) + 0.5 for side in windows.shape[2:])
    left, top, right, bottom = patches[:, :, None, None, None].unbind(1)
    within = (across > left) & (across < right) & (down[:, None] > top) & (down[:, None] < bottom)
    return torch.where(within, windows.roll(1, 0), windows)


def render(
    frames: Tensor, lookups: Tensor, tones: Tensor, patches: Tensor, window_wh: tuple[int, int]
) -> tuple[Tensor, Tensor]:
    """Apply the draws to uint8 `frames` (N, h, w, 4). Returns rgb and thermal windows, channels last.

    `lookups` (N, camera, xy, 2) holds the slope and intercept from window pixels to `grid_sample`'s units.
    `patches` is (N, 4), or (0, 4) where the recipe pastes nothing.
    """
    count, (width, height) = len(frames), window_wh
    across, down = (torch.arange(side, device=frames.device) + 0.5 for side in window_wh)
    planes, sampled = frames.permute(0, 3, 1, 2), []
    for camera, channels in enumerate(CHANNELS.values()):
        slope, intercept = lookups[:, camera, :, :, None, None].unbind(2)
        xs, ys = across * slope[:, 0] + intercept[:, 0], down[:, None] * slope[:, 1] + intercept[:, 1]
        grid = torch.stack(torch.broadcast_tensors(xs, ys), dim=3)
        sampled.append(
            torch.nn.functional.grid_sample(planes[:, channels].float(), grid, align_corners=False)
        )
    both = torch.cat(sampled, dim=1)
    # Pasted before toning, so that a black camera stays wholly black.
    pixels = (_pasted(both, patches) if len(patches) else both).flatten(2).transpose(1, 2)
    toned = torch.baddbmm(tones[:, None, :, 4], pixels, tones[:, :, :4].transpose(1, 2)).clamp_(0, 255)
    windows = toned.view(count, height, width, 4).permute(0, 3, 1, 2)
    return windows[:, :3], windows[:, 3:]
