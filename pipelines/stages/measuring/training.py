"""`bench --train`: training speed on the user's own data."""

from typing import Any

from pipelines.spec import Spec
from pipelines.stages.run_plan import plan_run

EPOCH_STEPS = {"cpu": 3, "cuda": 200}
ROUNDS = 3


def bench_training(spec: Spec, baseline: bool) -> list[dict[str, Any]]:
    """Rows of a step's time. Long epochs are cut short, and both sides see whole frames."""
    from pipelines.models.devices import pick_device
    from pipelines.training.benchmark import time_epochs

    plan = plan_run(spec.changed({"train.augment.crop_wh": None}) if baseline else spec)
    size = spec.train.batch_size
    steps = min(EPOCH_STEPS[pick_device(spec.train.device).type], max(1, len(plan.pairs) // size))
    pairs = (plan.pairs * size)[: steps * size]
    return time_epochs(plan.spec, pairs, plan.rigs, plan.card(), baseline, ROUNDS)
