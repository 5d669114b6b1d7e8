"""All six stages in order. Each redoes its work only if what it depends on has changed."""

from typing import Any

from pipelines import progress
from pipelines.spec import Spec
from pipelines.stages.bench import bench
from pipelines.stages.evaluate import evaluate
from pipelines.stages.register import register
from pipelines.stages.split import split
from pipelines.stages.train import train
from pipelines.stages.visualize import visualize


def run(spec: Spec, processes: int = 1) -> dict[str, Any]:
    """Returns eval's result, with every stage's own under `stages`."""
    device = spec.train.device
    stages = {"register": register(spec), "split": split(spec), "train": train(spec, processes=processes)}
    name = stages["train"]["run"]
    stages["eval"] = evaluate(spec, name, device=device)
    stages["bench"] = bench(spec, name, device=device, memory=False, reuse=True)
    stages["visualize"] = visualize(spec, name, device=device)
    if fresh := [stage for stage, result in stages.items() if result["reused"]]:
        progress.say(f"Up to date, so not redone: {', '.join(fresh)}")
    pictures = {key: stages["visualize"][key] for key in ("files", "report")}
    return {**stages["eval"], **pictures, "reused": len(fresh) == len(stages), "stages": stages}
