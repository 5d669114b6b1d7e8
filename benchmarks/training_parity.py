"""Whether our training and stock MMDetection's reach the same AP, under the paper's recipe at a stable rate.

python -m benchmarks.training_parity DATA [--seeds 3] [KEY=VALUE ...]
"""

import argparse
import statistics
import tempfile
from pathlib import Path

import torch

from pipelines import load_spec, train
from pipelines.models.detector import Detector
from pipelines.runs import Run
from pipelines.spec.yaml_text import parse_yaml
from pipelines.training.plan import schedule_for
from pipelines.training.stock import StockTraining
from pipelines.training.validation import Validator


def stock_scores(run: Run) -> dict[str, float]:
    """Train from the weights that `run` started from, and score the last epoch on its val pairs."""
    spec, pairs = run.spec, run.pairs("train")
    torch.manual_seed(spec.train.seed)
    detector = Detector(spec.model, len(run.card.classes), spec.model.pretrained)
    stock = StockTraining(spec, detector, pairs, run.rigs, run.card, amp=False)
    schedule = schedule_for(spec.train, len(pairs))
    for epoch in range(schedule.epochs):
        stock.epoch(aligned=epoch >= schedule.atss_epochs)
    detector.load_state_dict(stock.reference.detector.state_dict())
    return Validator(run, 0)(detector.to(stock.device))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("settings", nargs="*", metavar="KEY=VALUE")
    parser.add_argument("--seeds", type=int, default=3)
    given = parser.parse_args()
    settings = {key: parse_yaml(value, key) for key, value in (each.split("=", 1) for each in given.settings)}
    scores: dict[str, list[dict[str, float]]] = {"ours": [], "stock": []}
    with tempfile.TemporaryDirectory() as workspace:
        recipe = {"preset": "paper", "train.lr": 0.00125, "train.validations": 1, "workspace": workspace}
        for seed in range(given.seeds):
            spec = load_spec(None, {**recipe, "data.root": given.data, "train.seed": seed, **settings})
            run = Run(Path(train(spec)["folder"]))
            scores["ours"].append(run.history[-1])
            scores["stock"].append(stock_scores(run))
    for side, rows in scores.items():
        for key in ("val_ap50", "val_ap"):
            points = [round(100 * row[key], 1) for row in rows]
            print(f"{side:6}{key:9} mean {statistics.mean(points):.1f}, by seed {points}")


if __name__ == "__main__":
    main()
