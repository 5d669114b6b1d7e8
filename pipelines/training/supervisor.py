"""The hook that runs a training: seeds, phases, validation, saving, and stopping safely."""

import copy
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from mmengine import dist
from mmengine.hooks import Hook

from pipelines import progress
from pipelines.errors import Diverged, RgbtError
from pipelines.runs import Run
from pipelines.training.learner import Learner
from pipelines.training.plan import Schedule
from pipelines.training.state import save_state
from pipelines.training.updater import Updater
from pipelines.training.validation import Validator

MAX_SKIPPED_IN_A_ROW = 15
CHECK_EVERY_STEPS = 20
SAVE_EVERY_S = 60


class Supervisor(Hook):
    """`record` holds the history, the best weights and the running sums; it is saved with the state."""

    priority = "LOWEST"

    def __init__(
        self, run: Run, learner: Learner, updater: Updater, schedule: Schedule, validate: Validator
    ) -> None:
        self.run, self.spec, self.schedule = run, run.spec.train, schedule
        self.learner, self.updater, self.validate = learner, updater, validate
        self.record: dict[str, Any] = {"history": [], "best": None, "seconds": 0.0}
        self.record["losses"] = torch.zeros(2)
        self.stop_asked = False
        self.advance: Callable[[], None] = lambda: None
        self._saved = self._clock = time.monotonic()
        self._steps_here = 0

    def before_train(self, runner: Any) -> None:
        self.record["losses"] = self.record["losses"].to(self.learner.device)
        # Before the first step, which a small machine may not survive.
        if self.learner.device.type == "cpu" and self.run.spec.preset not in ("small", "demo"):
            progress.say(f"The {self.run.spec.preset} preset is meant for a GPU; --preset small suits a CPU.")
        self._clock = time.monotonic()

    def before_train_iter(self, runner: Any, **_: Any) -> None:
        step, device = self.updater.steps_done, self.learner.device
        self.learner.aligned = step >= self.schedule.atss_epochs * self.schedule.steps_per_epoch
        # Dropout's draws depend on the step alone, so a resumed run repeats them.
        seed = np.random.SeedSequence([self.spec.seed, step, dist.get_rank()]).generate_state(1)[0]
        on_gpu = device.type == "cuda"
        (torch.cuda.default_generators[device.index] if on_gpu else torch.default_generator).manual_seed(
            int(seed)
        )
        self._rate = self.updater.optimizer.param_groups[0]["lr"]

    def after_train_iter(self, runner: Any, outputs: dict[str, Any], **_: Any) -> None:
        loss, step = outputs["loss"].detach(), self.updater.steps_done
        self.record["losses"] += torch.stack([loss.nan_to_num(0, 0, 0), loss.isfinite()])
        self.advance()
        self._tick()
        epoch, position = divmod(step, self.schedule.steps_per_epoch)
        checking = position == 0 or step % CHECK_EVERY_STEPS == 0
        if checking and self.updater.skipped_in_a_row >= min(MAX_SKIPPED_IN_A_ROW, self.schedule.steps):
            raise self._diverged()
        if position == 0:
            self._end_epoch(runner, epoch)
        # Processes agree on stopping only now and then, because that waits for the device.
        if checking or not dist.is_distributed():
            stopping = any(dist.all_gather_object(self.stop_asked))
            if stopping or time.monotonic() - self._saved > SAVE_EVERY_S:
                self._save()
            if stopping:
                raise RgbtError(
                    f"Stopped at step {step} of {self.schedule.steps}; {self.run.name} is saved.",
                    "Run the same command again to resume.",
                )

    def _tick(self) -> None:
        now = time.monotonic()
        seconds, self._clock = now - self._clock, now
        self.record["seconds"] += seconds
        self._steps_here += 1
        # The first step also pays for setting up.
        if self._steps_here == min(2, self.schedule.steps) and self.learner.device.type == "cpu":
            left = progress.duration(seconds * (self.schedule.steps - self.updater.steps_done))
            progress.say(f"On this CPU, training will take about {left}.")

    def _end_epoch(self, runner: Any, epoch: int) -> None:
        total, count = self.record["losses"].tolist()
        row = {"epoch": epoch, "loss": total / max(count, 1), "lr": self._rate}
        row["seconds"] = self.record["seconds"] + time.monotonic() - self._clock
        self.record["losses"].zero_()
        self.record["seconds"] = 0.0
        if epoch in self.schedule.validated:
            row |= self.validate(self.updater.result)
            score, best = row.get(f"val_{self.spec.select}"), self.record["best"]
            if score is not None and (best is None or score >= best["score"]):
                weights = copy.deepcopy(self.updater.result.state_dict())
                self.record["best"] = {"epoch": epoch, "score": score, "weights": weights}
            val = (
                ""
                if score is None
                else f", val AP50 {100 * row['val_ap50']:.1f}, AP {100 * row['val_ap']:.1f}"
            )
            progress.say(f"Epoch {epoch}/{self.schedule.epochs}: loss {row['loss']:.3f}{val}")
        self.record["history"].append(row)
        runner.visualizer.add_scalars(row, epoch)
        self._clock = time.monotonic()

    def after_train(self, runner: Any) -> None:
        self._require_finite()

    def _require_finite(self) -> None:
        for model in (self.updater.detector, self.updater.result):
            if not all(tensor.isfinite().all() for tensor in model.state_dict().values()):
                raise self._diverged()

    def _save(self) -> None:
        if dist.is_main_process():
            self._require_finite()
            save_state(self.run.folder, {"updater": self.updater.snapshot(), "record": self.record})
        self._saved = self._clock = time.monotonic()

    def _diverged(self) -> Diverged:
        return Diverged(
            f"{self.run.name} diverged by step {self.updater.steps_done}: its loss is no longer finite.",
            f"Lower the learning rate, for example with --set train.lr={self.spec.lr / 4:g}.",
        )
