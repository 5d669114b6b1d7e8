"""Pictures and boxes must move together, whatever is drawn."""

import cv2
import numpy as np
import pytest

from pipelines.data.records import Pair, Source
from pipelines.portable.boxes import make_truth
from pipelines.portable.card import ModelCard
from pipelines.portable.rig import Rig
from pipelines.portable.thermal import ThermalMapping
from pipelines.spec.train import TrainSpec
from pipelines.training.augment import render
from pipelines.training.batches import Batches, padded_targets
from pipelines.training.frames import FrameStore
from pipelines.training.plan import schedule_for

CARD = ModelCard(["thing"], (192, 128), [8], ["rgb", "thermal"], ["rgb", "thermal"], ThermalMapping())


@pytest.fixture
def pairs(tmp_path):
    made = []
    for index, (width, height) in enumerate([(96, 80), (300, 150), (100, 160), (192, 128)]):
        image, box = (
            np.zeros((height, width), np.uint8),
            [width // 8, height // 4, width // 3, height * 2 // 3],
        )
        image[box[1] : box[3], box[0] : box[2]] = 200
        cv2.imwrite(str(tmp_path / f"{index}.png"), image)
        source = Source(str(tmp_path / f"{index}.png"), size_wh=(width, height))
        made.append(Pair(str(index), source, source, make_truth([box], [0]), aligned_wh=(width, height)))
    return made


def windows(pairs, steps, budget=1e9, card=CARD, **augment):
    store = FrameStore(pairs, {"default": Rig()}, card, budget)
    batches = Batches(store, TrainSpec(batch_size=4, augment=augment))
    for batch in map(batches.at, range(steps)):
        rgb, thermal = render(*batch[:4], tuple(batches.window_wh))
        yield from zip(rgb.numpy(), thermal.numpy(), batch.boxes[:, 0].numpy(), batch.real[:, 0], strict=True)


@pytest.mark.parametrize("augment", [{}, {"zoom": 1.6, "move": 0.2}, {"zoom": 1.3, "crop_wh": (96, 64)}])
def test_both_images_and_the_boxes_share_one_draw(pairs, augment):
    lefts = []
    for rgb, thermal, box, real in windows(pairs, 15, **augment):
        np.testing.assert_allclose(rgb[0], thermal[0], atol=1e-3)
        if real:
            ys, xs = np.nonzero(thermal[0] > 100)
            np.testing.assert_allclose([xs.min(), ys.min(), xs.max() + 1, ys.max() + 1], box, atol=1.3)
            lefts.append(box[0])
    assert len(lefts) > 30 and np.ptp(lefts) > 40


def test_without_augmentation_training_sees_what_prediction_sees(pairs):
    for pair in pairs:
        rgb, _, _, _ = next(windows([pair], 1, flip=0))
        frame = cv2.imread(pair.rgb.path)
        np.testing.assert_allclose(
            rgb.transpose(1, 2, 0), CARD.network_input(frame, frame[..., 0])[0], atol=1.5
        )


@pytest.mark.parametrize("chances", [0.3, [0.1, 0.4], [0, 0.5]])
def test_dropout_blacks_out_each_camera_at_its_rate_and_never_both(pairs, chances):
    drawn = windows(pairs, 60, camera_dropout=chances)
    black = np.array([(not rgb.any(), not thermal.any()) for rgb, thermal, _, _ in drawn])
    np.testing.assert_allclose(black.mean(axis=0), chances, rtol=0.3)
    assert not black.all(axis=1).any()


def test_a_one_camera_model_neither_loses_its_camera_nor_sees_it_slip(pairs):
    card = CARD._replace(cameras=["rgb"], optional_cameras=[])
    asked = windows(pairs, 5, card=card, camera_dropout=0.5, camera_shift=0.1)
    for got, plain in zip(asked, windows(pairs, 5, card=card), strict=True):
        assert np.array_equal(got[0], plain[0])


def test_a_camera_on_its_own_does_not_slip_from_the_boxes(pairs):
    slipped = {True: 0, False: 0}
    for rgb, thermal, box, _ in windows(pairs, 40, camera_dropout=0.25, camera_shift=0.05):
        for image in filter(np.any, (rgb[0], thermal[0])):
            ys, xs = np.nonzero(image > 100)
            slipped[rgb.any() and thermal.any()] += np.abs([xs.min(), ys.min()] - box[:2]).max() > 2
    assert slipped[True] > 10 and slipped[False] == 0


def test_pasted_objects_are_labelled_and_covered_ones_are_not(pairs):
    store = FrameStore(pairs, {"default": Rig()}, CARD, 1e9)
    augment = {"paste": 1, "zoom": 1.5, "move": 0.2, "camera_dropout": 0.25}
    batches, gained, black = Batches(store, TrainSpec(batch_size=4, augment=augment)), 0, 0
    for batch in map(batches.at, range(25)):
        rgb, thermal = (each[:, 0].numpy() for each in render(*batch[:4], tuple(batches.window_wh)))
        black += (~rgb.any(axis=(1, 2)) | ~thermal.any(axis=(1, 2))).sum()
        for slot, bright in enumerate(np.maximum(rgb, thermal) > 100):
            boxes, unlabelled = batch.boxes[slot].numpy().round().astype(int), bright.copy()
            for left, top, right, bottom in boxes[(batch.real | batch.ignore)[slot]]:
                unlabelled[max(top - 2, 0) : bottom + 2, max(left - 2, 0) : right + 2] = False
            assert not unlabelled.any()
            for left, top, right, bottom in boxes[batch.real[slot]]:
                inside = bright[top:bottom, left:right]
                assert inside.mean() > 0.25
                assert all(edge.any() for edge in (inside[:2], inside[-2:], inside[:, :2], inside[:, -2:]))
            gained += int(batch.real[slot].sum()) == 2
    assert gained > 30 and black > 35


def test_a_pair_alone_in_its_batch_is_not_pasted_on_itself(pairs):
    store = FrameStore(pairs, {"default": Rig()}, CARD, 1e9)
    assert Batches(store, TrainSpec(batch_size=1, augment={"paste": 1})).at(0).real.sum() == 1


def test_a_camera_on_its_own_takes_no_slipped_patch(pairs):
    store = FrameStore(pairs, {"default": Rig()}, CARD, 1e9)
    augment = {"paste": 1, "camera_dropout": 0.25, "camera_shift": 0.05}
    batches, slipped_into = Batches(store, TrainSpec(batch_size=4, augment=augment)), set()
    for batch in map(batches.at, range(40)):
        for slot in np.flatnonzero(batch.patches.any(dim=1)):
            if not batch.lookups[slot - 1, 0].equal(batch.lookups[slot - 1, 1]):
                slipped_into.add(int(batch.tones[slot].any(dim=1).sum()))
    assert slipped_into == {4}


def test_the_cache_budget_changes_no_pixel(pairs):
    for held, decoded in zip(windows(pairs, 2, zoom=1.5), windows(pairs, 2, budget=0, zoom=1.5), strict=True):
        assert np.array_equal(held[0], decoded[0])


def test_padding_drops_no_box():
    _, _, real, _ = padded_targets([make_truth(np.ones((1025, 4)), [0] * 1025), make_truth()])
    assert real.sum(axis=1).tolist() == [1025, 0]


def test_schedules_scale_with_the_set():
    assert [schedule_for(TrainSpec(base_epochs=120), n).epochs for n in (250, 1000, 25_000)] == [120, 60, 12]
    paper = schedule_for(TrainSpec(epochs=12, atss_share=0.3333, validations=12), 1562)
    assert (paper.atss_epochs, paper.validated) == (4, set(range(1, 13)))
