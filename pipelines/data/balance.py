"""Dealing groups of pairs to train, val and test so that each gets its share of everything."""

from collections.abc import Sequence

import numpy as np

from pipelines.data.records import Pair, joined_truth

TRAIN, VAL, TEST, LEFT_OUT, UNDECIDED = 0, 1, 2, 3, -1
DRAWS = 256
SIZE_WEIGHT = 4
GOOD_ENOUGH = 0.002  # a squared error in shares; without it the seed would hardly matter


def contents(pairs: Sequence[Pair], groups: np.ndarray) -> np.ndarray:
    """(groups, 1 + conditions + classes): the pairs, the pairs of each condition, the boxes of each class."""
    counts, truth = joined_truth(pairs)
    conditions = np.unique([pair.condition or "" for pair in pairs], return_inverse=True)[1]
    classes = np.unique(truth.labels[~truth.ignore], return_inverse=True)[1]
    first_class = 2 + conditions.max()
    table = np.zeros((groups.max() + 1, first_class + classes.max(initial=-1) + 1), np.float32)
    table[:, 0] = np.bincount(groups)
    np.add.at(table, (groups, 1 + conditions), 1)
    np.add.at(table, (groups.repeat([n or 0 for n in counts])[~truth.ignore], first_class + classes), 1)
    return table


def deal(table: np.ndarray, sides: np.ndarray, val: float, test: float, seed: int) -> np.ndarray:
    """Decide the UNDECIDED `sides` of the groups in `table`: the first seeded draw that is near the best."""
    free = np.flatnonzero(sides == UNDECIDED)
    if not len(free):
        return sides
    shares = np.array([1 - val - test, val, test])
    table = table / table.sum(axis=0)
    held = np.array([table[sides == side, 0].sum() for side in (TRAIN, VAL, TEST)])
    rng = np.random.default_rng(seed)
    draws = []
    for _ in range(max(8, min(DRAWS, 1_000_000 // len(sides)))):
        order, drawn = rng.permutation(free), sides.astype(np.int8)
        for side in (TEST, VAL):
            # Train keeps a group; a subset that is asked for gets one if any is left.
            most = len(order) - (held[TRAIN] == 0) if shares[side] else 0
            least = min(most, int(held[side] == 0))
            reached = held[side] + np.concatenate([[0], np.cumsum(table[order[:most], 0])])
            count = least + int(np.abs(reached[least:] - shares[side]).argmin())
            drawn[order[:count]], order = side, order[count:]
        drawn[order] = TRAIN
        draws.append((_cost(table, drawn, shares), drawn))
    best = min(cost for cost, _ in draws)
    return next(drawn for cost, drawn in draws if cost <= 1.1 * best + GOOD_ENOUGH)


def _cost(table: np.ndarray, sides: np.ndarray, shares: np.ndarray) -> float:
    got = (sides == np.arange(3)[:, None]).astype(np.float32) @ table
    errors = ((got - shares[:, None]) ** 2).sum(axis=0)
    # A class or condition that training never sees is worse than any imbalance; then one that test lacks.
    missing = (got[TRAIN] == 0).sum() + 0.05 * (shares[TEST] > 0) * (got[TEST] == 0).mean()
    return float(SIZE_WEIGHT * errors[0] + errors[1:].mean() + missing)
