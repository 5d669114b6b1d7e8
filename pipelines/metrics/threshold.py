"""Choosing a score threshold, and what it gives. Classes are pooled, at the lowest overlap matched."""

from typing import Any

import numpy as np

from pipelines.metrics.matching import FALSE_ALARM, HIT, Matches


def best_threshold(matches: Matches) -> float | None:
    """The score at and above which F1 is highest; None if nothing is ever found."""
    order = np.argsort(-matches.detections.score, kind="stable")
    score, outcome = matches.detections.score[order], matches.outcome[0, 0, order]
    if not (outcome == HIT).any():
        return None
    hits, false_alarms = np.cumsum(outcome == HIT), np.cumsum(outcome == FALSE_ALARM)
    f1 = 2 * hits / (hits + false_alarms + matches.counted[0].sum())
    # A threshold cannot part detections of equal score.
    ends = np.append(score[1:] != score[:-1], True)
    return float(score[ends][f1[ends].argmax()])


def at_threshold(matches: Matches, score: float) -> dict[str, Any]:
    outcome = matches.outcome[0, 0, matches.detections.score >= score]
    hits, false_alarms = int((outcome == HIT).sum()), int((outcome == FALSE_ALARM).sum())
    boxes = int(matches.counted[0].sum())
    return {
        "score": score,
        "precision": hits / (hits + false_alarms) if hits + false_alarms else None,
        "recall": hits / boxes if boxes else None,
        "f1": 2 * hits / (hits + false_alarms + boxes) if boxes else None,
        "hits": hits,
        "false_alarms": false_alarms,
        "misses": boxes - hits,
    }
