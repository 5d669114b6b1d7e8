import numpy as np
import pytest

from benchmarks.scoring import simulated
from pipelines.metrics import bootstrap
from pipelines.metrics.summary import summarise


def repeated(columns, drawn):
    """The boxes of the images `drawn`, as a set of their own."""
    rows = [np.flatnonzero(columns.image == image) for image in drawn]
    image = np.repeat(np.arange(len(drawn)), [len(each) for each in rows])
    return columns.select(np.concatenate(rows))._replace(image=image)


@pytest.mark.parametrize("classes", [1, 25])
def test_weights_give_what_scoring_the_resample_gives(monkeypatch, classes):
    monkeypatch.setattr(bootstrap, "_CELLS_AT_ONCE", 100)
    reference, found = simulated(24, 10, classes)
    reference = reference._replace(classes=["person", *reference.classes[1:]])
    found = found._replace(score=found.score + np.arange(len(found.score)) * 1e-9)
    units = bootstrap.resampling_units([None] * 24)
    weights = bootstrap.draw_weights(units, 4)
    fast = bootstrap.resampled_ap(reference, found, units, weights)
    fast |= bootstrap.resampled_miss_rate(reference, found, units, weights)
    for row, weight in enumerate(weights):
        drawn = np.repeat(np.arange(24), weight[units.of_image].astype(int))
        resample = reference._replace(
            images=[reference.images[at] for at in drawn], truth=repeated(reference.truth, drawn)
        )
        slow = summarise(resample, repeated(found, drawn))
        slow["miss_rate"] = np.nan if slow["miss_rate"]["all"] is None else slow["miss_rate"]["all"]
        assert {key: fast[key][row] for key in fast} == pytest.approx(
            {key: slow[key] for key in fast}, nan_ok=True
        )


def test_sequences_are_never_parted():
    sequences = [f"clip{at % 700}" for at in range(2100)]
    units = bootstrap.resampling_units(sequences)
    assert (units.kind, units.number) == ("sequences", bootstrap.MOST_UNITS)
    assert len(set(zip(sequences, units.of_image, strict=True))) == 700


@pytest.mark.parametrize(("frames", "blocks"), [(1, 1), (7, 3), (72, 8), (5000, 17)])
def test_one_recording_is_cut_into_consecutive_blocks(frames, blocks):
    units = bootstrap.resampling_units(["only"] * frames)
    assert (units.kind, units.number, len(set(units.of_image))) == ("blocks", blocks, blocks)
    assert (np.diff(units.of_image) >= 0).all()


def test_few_units_widen_the_interval_and_too_few_give_none():
    values = np.random.default_rng(0).normal(size=100_000)
    assert bootstrap.interval(values, 10_000) == pytest.approx((-1.96, 1.96), abs=0.03)
    assert bootstrap.interval(values, 10) == pytest.approx((-2.38, 2.38), abs=0.03)
    assert bootstrap.interval(values, 4) is None
