"""Training batches. Each is a function of the seed and the step alone, so resuming needs no saved state."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pipelines.parallel import cores, ordered_map
from pipelines.portable.boxes import Truth
from pipelines.portable.preprocess import box_scale, fitted_wh
from pipelines.spec.train import TrainSpec
from pipelines.training.augment import CHANNELS, draw_lost, draw_slips, draw_tone, draw_view
from pipelines.training.frames import FrameStore
from pipelines.training.pasting import draw_patch, pasted_truth
from pipelines.training.plan import schedule_for

MIN_BOX_SLOTS = 16


class Batch(NamedTuple):
    """The arguments of `augment.render`, then the fields of `Targets`."""

    frames: Tensor
    lookups: Tensor
    tones: Tensor
    patches: Tensor
    boxes: Tensor
    labels: Tensor
    real: Tensor
    ignore: Tensor


def padded_targets(truths: list[Truth]) -> list[np.ndarray]:
    """Pad to a power of two, so that few shapes occur and no box is dropped."""
    slots = max(MIN_BOX_SLOTS, 1 << (max(len(truth.labels) for truth in truths) - 1).bit_length())
    shape = len(truths), slots
    boxes, labels = np.zeros((*shape, 4), np.float32), np.zeros(shape, np.int64)
    real, ignore = np.zeros(shape, bool), np.zeros(shape, bool)
    for row, truth in enumerate(truths):
        at = row, slice(len(truth.labels))
        boxes[at], labels[at], real[at], ignore[at] = truth.boxes, truth.labels, ~truth.ignore, truth.ignore
    return [boxes, labels, real, ignore]


@lru_cache(4)
def _order(seed: int, epoch: int, count: int) -> np.ndarray:
    return np.random.default_rng([seed, epoch]).permutation(count)


class Batches:
    """Iterating gives the rest of the epoch that `next_step` lies in. Process `rank` takes its share."""

    def __init__(
        self, store: FrameStore, spec: TrainSpec, pin: bool = False, rank: int = 0, processes: int = 1
    ) -> None:
        self.dataset, self.pin, self.spec = store, pin, spec
        self.slots = range(rank, spec.batch_size, processes)
        input_wh = store.card.input_wh
        self.window_wh = np.minimum(spec.augment.crop_wh or input_wh, input_wh)
        self.next_step, self.steps_per_epoch = 0, schedule_for(spec, len(store)).steps_per_epoch

    def __len__(self) -> int:
        return self.steps_per_epoch

    def __iter__(self) -> Iterator[Batch]:
        steps = range(self.next_step, (self.next_step // len(self) + 1) * len(self))
        self.next_step = steps.stop
        return ordered_map(self.at, steps, min(cores(), 8))

    def at(self, step: int) -> Batch:
        epoch, position = divmod(step, len(self))
        order = _order(self.spec.seed, epoch, len(self.dataset))
        # The last batch wraps round, so that every batch has one shape.
        places = [position * self.spec.batch_size + slot for slot in self.slots]
        samples = [self._sample(order[at % len(order)], [self.spec.seed, epoch, at, 1]) for at in places]
        *pixels, truths = zip(*samples, strict=True)
        frames, lookups, tones = map(np.stack, pixels)
        patches = self._patches([self.spec.seed, epoch, places[0], 2], lookups, tones, truths)
        shown = list(truths)
        for slot in np.flatnonzero(patches.any(axis=1)):
            shown[slot] = pasted_truth(truths[slot], truths[slot - 1], patches[slot])
        tensors = map(torch.from_numpy, (frames, lookups, tones, patches, *padded_targets(shown)))
        return Batch(*(tensor.pin_memory() if self.pin else tensor for tensor in tensors))

    def _patches(
        self, seed: list[int], lookups: np.ndarray, tones: np.ndarray, truths: tuple[Truth, ...]
    ) -> np.ndarray:
        if not self.spec.augment.paste or len(truths) < 2:
            return np.zeros((0, 4), np.float32)
        rng = np.random.default_rng(seed)
        patches = np.stack([draw_patch(rng, truths[slot - 1]) for slot in range(len(truths))])
        # A camera on its own takes nothing from a window that slipped.
        alone, slipped = ~tones.any(axis=2).all(axis=1), (lookups[:, 0] != lookups[:, 1]).any(axis=(1, 2))
        patches[(rng.random(len(truths)) >= self.spec.augment.paste) | alone & np.roll(slipped, 1)] = 0
        return patches

    def _sample(self, index: int, seed: list[int]) -> tuple[np.ndarray, np.ndarray, np.ndarray, Truth]:
        rng, store, augment = np.random.default_rng(seed), self.dataset, self.spec.augment
        pair = store.pairs[index]
        frame_wh = np.array(fitted_wh(pair.aligned_wh, store.card.input_wh))
        truth = pair.labels._replace(
            boxes=pair.labels.boxes * box_scale(pair.aligned_wh, store.card.input_wh)
        )
        view = draw_view(rng, augment, truth, frame_wh, self.window_wh)
        slips, tone = draw_slips(rng, augment, frame_wh[0]), draw_tone(rng, augment).astype(np.float32)
        if lost := draw_lost(rng, augment, store.card.optional_cameras):
            tone[CHANNELS[lost]] = 0
        # A camera on its own is all that the boxes can be found from, so it does not slip.
        offsets = view.offset + slips * (len(store.card.cameras) == 2 and not lost)
        filled = np.array(fitted_wh(pair.aligned_wh, store.canvas_wh)) / store.canvas_wh
        slope = 2 * filled / (frame_wh * view.scale)
        lookup = np.stack(np.broadcast_arrays(slope, -offsets * slope - 1), axis=2).astype(np.float32)
        return store[index], lookup, tone, view.carry(truth, self.window_wh)
