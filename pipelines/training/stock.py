"""Training as stock MMDetection does it, as the baseline of benchmarks.

Loader processes decode and resize every epoch, and the stock head assigns image by image.
"""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from mmengine.optim import LinearLR, OptimWrapper
from torch.utils.data import DataLoader

from pipelines.data.images import read_frame
from pipelines.data.records import Pair
from pipelines.models.detector import Detector
from pipelines.models.devices import pick_device, training_dtype
from pipelines.models.reference import Reference
from pipelines.portable.card import ModelCard
from pipelines.portable.preprocess import box_scale
from pipelines.portable.rig import Rig
from pipelines.spec import Spec

LOADER_PROCESSES = 2


class _Samples:
    def __init__(self, pairs: Sequence[Pair], rigs: Mapping[str, Rig], card: ModelCard) -> None:
        self.pairs, self.rigs, self.card = pairs, rigs, card

    def __len__(self) -> int:
        return len(self.pairs)

    def __getitem__(self, index: int) -> list[torch.Tensor]:
        pair, card = self.pairs[index], self.card
        raw = read_frame(pair.rgb, "rgb"), read_frame(pair.thermal, "thermal")
        images = [
            each.transpose(2, 0, 1) for each in card.network_input(*card.align(self.rigs[pair.rig], *raw))
        ]
        truth = pair.labels.select(~pair.labels.ignore)
        boxes = truth.boxes * box_scale(pair.aligned_wh, card.input_wh)
        if torch.rand(()) < 0.5:
            images = [image[..., ::-1] for image in images]
            boxes[:, 0::2] = card.input_wh[0] - boxes[:, 2::-2]
        return [torch.from_numpy(np.ascontiguousarray(each)) for each in (*images, boxes, truth.labels)]


class StockTraining:
    def __init__(
        self,
        spec: Spec,
        detector: Detector,
        pairs: Sequence[Pair],
        rigs: Mapping[str, Rig],
        card: ModelCard,
        amp: bool,
    ) -> None:
        self.device, self.amp, train = pick_device(spec.train.device), amp, spec.train
        self.reference = Reference(detector).to(self.device).train()
        learned = [parameter for parameter in self.reference.parameters() if parameter.requires_grad]
        options: dict[str, Any] = {"lr": train.lr, "weight_decay": train.weight_decay}
        sgd = train.optimizer == "sgd"
        optimizer = (
            torch.optim.SGD(learned, momentum=0.9, **options)
            if sgd
            else torch.optim.AdamW(learned, **options)
        )
        self.wrapper = OptimWrapper(optimizer, clip_grad={"max_norm": train.clip_norm})
        self.warmup = LinearLR(self.wrapper, 0.001, end=max(train.warmup_steps, 2), by_epoch=False)
        self.loader = DataLoader(
            _Samples(pairs, rigs, card),
            train.batch_size,
            shuffle=True,
            num_workers=LOADER_PROCESSES,
            persistent_workers=True,
            collate_fn=list,
            # As MMDetection does. Python's default would run the caller's script again in each process.
            multiprocessing_context="fork" if hasattr(os, "fork") else None,
        )

    # MMDetection leaves cuDNN's search for kernels off.
    @torch.backends.cudnn.flags(enabled=True, benchmark=False)
    def epoch(self, aligned: bool = True) -> None:
        for samples in self.loader:
            rgb, thermal, boxes, labels = (
                [each.to(self.device) for each in part] for part in zip(*samples, strict=True)
            )
            with torch.autocast(self.device.type, training_dtype(self.device), self.amp):
                losses = self.reference.loss(torch.stack(rgb), torch.stack(thermal), boxes, labels, aligned)
            self.wrapper.update_params(sum(losses))
            self.warmup.step()
