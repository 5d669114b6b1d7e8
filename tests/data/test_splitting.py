import hashlib

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipelines.data.balance import LEFT_OUT, TEST, TRAIN, UNDECIDED, VAL
from pipelines.data.duplicates import TOLERANCE, Lookalikes, thumbnail
from pipelines.data.images import read_frame
from pipelines.data.records import Pair, Source
from pipelines.data.splitting import make_split
from pipelines.errors import InputError
from pipelines.portable.boxes import make_truth
from pipelines.spec.split import SplitSpec
from tests.data.building import picture

quick = settings(max_examples=40, derandomize=True, deadline=None, database=None)


def records(frames, labels=None, **columns):
    pairs = []
    for at, frame in enumerate(frames):
        source = Source("", digest=hashlib.sha256(frame.tobytes()).hexdigest())
        found = [0] if labels is None else labels[at]
        truth = make_truth([[0, 0, 9, 9]] * len(found), found)
        pairs.append(Pair(str(at), source, source, truth, **{key: each[at] for key, each in columns.items()}))
    return pairs, np.stack([np.tile(thumbnail(frame), 2) for frame in frames])


def sides_of(frames, labels=None, earlier=None, spec=None, **columns):
    return make_split(*records(frames, labels, **columns), SplitSpec(**(spec or {})), earlier).sides


def noisy(frame, rng):
    return (frame + rng.normal(0, 2, frame.shape)).clip(0, 255).astype(np.uint8)


def distinct(count):
    return [picture(number) for number in range(count)]


def crossings(frames, sides):
    """By comparing every two frames."""
    small = records(frames)[1].astype(int)[sides != LEFT_OUT]
    sides = sides[sides != LEFT_OUT]
    return sum(
        int((np.abs(small[sides != side] - each).max(axis=1, initial=0) <= TOLERANCE).sum())
        for each, side in zip(small, sides, strict=True)
    )


@st.composite
def recordings(draw):
    """Frames with exact and noisy copies among them, in sequences or not."""
    lengths = draw(st.lists(st.integers(1, 12), min_size=4, max_size=12))
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    frames = distinct(sum(lengths))
    for _ in range(draw(st.integers(0, len(frames) // 4))):
        source, target = rng.integers(0, len(frames), 2)
        frames[target] = frames[source] if rng.random() < 0.5 else noisy(frames[source], rng)
    named = draw(st.booleans())
    return frames, [f"s{at}" if named else None for at, length in enumerate(lengths) for _ in range(length)]


def assert_no_leak(frames, sequences, sides):
    assert crossings(frames, sides) == 0
    seen = {(name, side) for name, side in zip(sequences, sides, strict=True) if name and side != LEFT_OUT}
    assert len(seen) == len({name for name, _ in seen})


@quick
@given(recordings(), st.integers(0, 99))
def test_no_sequence_or_duplicate_crosses(recording, seed):
    frames, sequences = recording
    sides = sides_of(frames, sequence=sequences, spec={"seed": seed})
    assert_no_leak(frames, sequences, sides)
    assert TRAIN in sides and (sequences[0] or LEFT_OUT not in sides)


@quick
@given(recordings(), st.integers(0, 99))
def test_more_data_moves_no_pair_out_of_test_and_leaks_nothing(recording, seed):
    frames, sequences = recording
    old = np.random.default_rng(seed).random(len(frames)) < 0.6
    old[np.unique(np.array(sequences, str), return_index=True)[1]] = True
    chosen = np.flatnonzero(old)
    earlier = np.full(len(frames), UNDECIDED)
    earlier[old] = sides_of([frames[at] for at in chosen], sequence=[sequences[at] for at in chosen])
    earlier[earlier == LEFT_OUT] = UNDECIDED
    sides = sides_of(frames, earlier=earlier, sequence=sequences)
    assert np.array_equal(sides[earlier != UNDECIDED], earlier[earlier != UNDECIDED])
    assert_no_leak(frames, sequences, sides)


def test_sequences_that_are_declared_later_become_whole():
    frames, sequences = distinct(100), [f"s{(at + 2) // 5}" for at in range(100)]
    earlier = sides_of(frames)
    sides = sides_of(frames, earlier=earlier, sequence=sequences)
    assert_no_leak(frames, sequences, sides)
    assert (sides[earlier == TEST] == TEST).all()


def test_blocks_are_contiguous_balanced_and_seeded():
    frames = distinct(400)
    night = np.arange(400) >= 200
    labels = [[0, 1] if at // 20 % 4 == 0 else [0] for at in range(400)]
    columns = {"condition": np.where(night, "night", "day").tolist()}
    drawn = [sides_of(frames, labels, spec={"seed": seed}, **columns) for seed in (0, 1, 2, 0)]
    for sides in drawn:
        assert np.bincount(sides).tolist() == [280, 40, 80]
        assert (sides.reshape(20, 20).std(axis=1) == 0).all()
        assert night[sides == TEST].mean() == 0.5
        assert sum(1 in labels[at] for at in np.flatnonzero(sides == TEST)) == 20
    assert len({sides.tobytes() for sides in drawn}) == 3


@pytest.mark.parametrize(
    ("pairs", "spec", "counts"),
    [
        (1, {}, [1, 0, 0]),
        (2, {}, [1, 0, 1]),
        (3, {}, [1, 1, 1]),
        (5, {"block": 50}, [3, 1, 1]),
        (10, {}, [7, 1, 2]),
        (100, {"val": 0.25, "test": 0}, [75, 25, 0]),
    ],
)
def test_shares(pairs, spec, counts):
    assert np.bincount(sides_of(distinct(pairs), spec=spec), minlength=3).tolist() == counts


def fixed_camera(count, empty_share=0.0, size=6):
    rng = np.random.default_rng(0)
    frames, labels = [], []
    for _ in range(count):
        frame = picture("street", (320, 240)) // 2
        labels.append([] if rng.random() < empty_share else [0])
        for _ in labels[-1]:
            x, y = rng.integers(0, 200, 2)
            frame[y : y + 3 * size, x : x + size] += 100
        frames.append(noisy(frame[..., 0], rng))
    return frames, labels


@pytest.mark.parametrize(("empty_share", "size"), [(0, 6), (0.6, 6), (0, 1)])
def test_one_fixed_camera_splits_sensibly(empty_share, size):
    frames, labels = fixed_camera(100, empty_share, size)
    outcome = make_split(*records(frames, labels), SplitSpec())
    assert np.abs(np.bincount(outcome.sides, minlength=4) - [70, 10, 20, 0]).max() <= 3
    # Figures too small to tell frames apart: the user is told.
    assert (outcome.split.near_duplicates["test"] > 0) == (size == 1)


def test_a_slow_pan_gives_up_held_out_frames_at_the_cuts():
    wide = cv2.resize(picture("pan", (64, 48)), (6400, 480))
    frames = [
        cv2.resize(wide[:, 12 * at : 12 * at + 640], (64, 48), interpolation=cv2.INTER_AREA)
        for at in range(300)
    ]
    sides = sides_of(frames)
    assert crossings(frames, sides) == 0
    assert (sides == TRAIN).sum() >= 210 and (sides == TEST).sum() >= 20 and LEFT_OUT in sides


def test_supplied_splits():
    frames = distinct(50)
    subsets = ["train"] * 40 + ["test"] * 9 + [None]
    sides = sides_of(frames, subset=subsets)
    assert np.bincount(sides).tolist() == [36, 4, 9, 1] and (sides[40:49] == TEST).all()
    with_val = ["train"] * 40 + ["val"] * 10
    assert sides_of(frames, subset=with_val).tolist() == [TRAIN] * 40 + [VAL] * 10
    assert np.bincount(sides_of(frames, subset=with_val, spec={"val_as_test": True})).tolist() == [36, 4, 10]


def test_copies_stop_a_supplied_split_and_near_copies_are_counted():
    frames, subsets = distinct(6), ["train"] * 3 + ["val", "test", "test"]
    frames[5] = noisy(frames[0], np.random.default_rng(0))
    assert make_split(*records(frames, subset=subsets), SplitSpec()).split.near_duplicates == {
        "val": 0,
        "test": 1,
    }
    frames[5] = frames[0]
    with pytest.raises(InputError, match=r"5 \(test\) and 0 \(train\)"):
        sides_of(frames, subset=subsets)


def test_a_covered_lens_makes_no_copies():
    pairs, thumbnails = records(distinct(10))
    for pair in pairs:
        pair.thermal = Source("", digest="black")
    thumbnails[:, thumbnails.shape[1] // 2 :] = thumbnail(np.zeros((48, 64), np.uint8))
    assert np.bincount(make_split(pairs, thumbnails, SplitSpec()).sides).tolist() == [7, 1, 2]


def test_real_frames_of_a_fixed_camera_differ_and_their_resaved_copies_do_not(shared):
    paths = sorted((shared / "data/layouts/LLVIP/infrared/train").iterdir())
    frames = [read_frame(Source(str(path)), "thermal") for path in paths]
    frames += [cv2.imdecode(cv2.imencode(".jpg", each[::2, ::2], [1, 40])[1], 0) for each in frames]
    links = Lookalikes(*records(frames)).alike(np.arange(10), np.arange(20))
    assert links.tolist() == [[at, at + 10] for at in range(10)]
