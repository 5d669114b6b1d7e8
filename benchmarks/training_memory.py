"""The peak memory of a few training steps, ours and stock MMDetection's, each in a process of its own.

python -m benchmarks.training_memory DATA [WIDTH HEIGHT]
"""

import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from pipelines import Spec, load_spec
from pipelines.inference.hardware import peak_memory
from pipelines.models.detector import Detector
from pipelines.stages.run_plan import plan_run
from pipelines.training.fit import assemble
from pipelines.training.frames import FrameStore
from pipelines.training.stock import StockTraining

STEPS = 3


def peak(spec: Spec, stock: bool) -> dict[str, float | None]:
    """Neither our cache of frames nor stock's loader processes are counted."""
    plan = plan_run(spec)
    pairs, card = plan.pairs[: STEPS * spec.train.batch_size], plan.card()
    detector = Detector(spec.model, len(card.classes))
    if stock:
        training = StockTraining(spec, detector, pairs, plan.rigs, card, amp=False)
        del detector
        training.epoch()
    else:
        learner, updater, batches = assemble(spec, detector, FrameStore(pairs, plan.rigs, card, 0))
        for batch in batches:
            learner.train_step(batch, updater)
    return peak_memory()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as workspace:
        settings = {
            "preset": "paper",
            "model.input_wh": sys.argv[2:] or ["512", "448"],
            "workspace": workspace,
        }
        for side in ("stock fp32", "ours"):
            with ProcessPoolExecutor(1, get_context("spawn")) as child:
                job = child.submit(
                    peak, load_spec(None, {**settings, "data.root": sys.argv[1]}), side != "ours"
                )
                print(side, job.result())
