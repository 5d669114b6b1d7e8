import json
import shutil

import numpy as np
import pytest

from pipelines import InputError, Predictor, RgbtError
from pipelines.data.images import read_pairs
from pipelines.inference import model as models
from pipelines.inference.backends import installed_backends
from pipelines.portable.boxes import ious
from pipelines.portable.preprocess import shifted
from pipelines.portable.rig import Rig


@pytest.fixture(scope="module")
def predictor(bundle):
    return Predictor.load(bundle, "onnxruntime")


@pytest.fixture(scope="module")
def frames(trained):
    return list(read_pairs(trained.pairs("test")[:3]))


def assert_same(first, second):
    for one, other in zip(first, second, strict=True):
        np.testing.assert_allclose(one, other, atol=0.01)


def edited(bundle, folder, change):
    copy = shutil.copytree(bundle, folder / "copy")
    values = json.loads((copy / "bundle.json").read_text())
    change(values)
    (copy / "bundle.json").write_text(json.dumps(values))
    return copy


def test_a_run_and_its_bundle_agree_on_every_back_end(trained, bundle, frames):
    expected = Predictor.load(trained.folder, device="cpu")(*frames[0])
    assert len(expected.scores)
    for name in installed_backends("cpu"):
        assert_same(Predictor.load(bundle, name, "cpu")(*frames[0]), expected)


def test_batches_and_streams_equal_single_pairs(predictor, frames):
    rgb, thermal = (list(each) for each in zip(*frames, strict=True))

    def reusing_buffers():
        buffers = np.empty_like(rgb[0]), np.empty_like(thermal[0])
        for pair in frames:
            buffers[0][:], buffers[1][:] = pair
            yield buffers

    singles = [predictor(*pair) for pair in frames]
    stacked = predictor(np.stack(rgb), np.stack(thermal))
    for batch in (predictor(rgb, thermal), stacked, predictor.stream(reusing_buffers())):
        for found, single in zip(batch, singles, strict=True):
            assert_same(found, single)
    assert predictor([], []) == []
    with pytest.raises(InputError, match="different numbers"):
        predictor(rgb, thermal[:2])


def test_arrays_as_callers_hold_them(predictor, frames):
    rgb, thermal = frames[0]
    expected, flipped_twice = predictor(rgb, thermal), rgb[..., ::-1].copy()[..., ::-1]
    for form in (thermal[..., None], np.dstack([thermal] * 3), np.asfortranarray(thermal)):
        assert_same(predictor(flipped_twice, form), expected)
    for bad in (rgb / 255, rgb.transpose(2, 0, 1), "picture.png", rgb[:0]):
        with pytest.raises(InputError, match="The rgb frame has shape"):
            predictor(bad, thermal)


def test_boxes_come_back_in_either_cameras_pixels(predictor, frames):
    aligned = predictor(*frames[0], frame="aligned")
    for camera in ("rgb", "thermal"):
        own = predictor(*frames[0], frame=camera)
        assert ious(predictor.rig.to_aligned(own.boxes[:1], camera), aligned.boxes[:1]) > 0.8
    assert_same(predictor(*frames[0]), predictor(*frames[0], frame="rgb"))
    assert not np.allclose(predictor(*frames[0]).boxes, own.boxes, atol=5)


def test_frames_must_fit_the_rig(predictor, frames):
    rgb, thermal = frames[0]
    with pytest.raises(InputError, match="registered with"):
        predictor(rgb[:-2], thermal)
    passing = Predictor(predictor.model, Rig())
    assert (passing(rgb[:101, :203], thermal[:101, :203]).boxes <= [203, 101] * 2).all()
    with pytest.raises(InputError, match="equal size"):
        passing(rgb, thermal)


@pytest.mark.parametrize("optional", [[], ["thermal"]])
def test_a_camera_may_be_absent_only_if_trained_for(optional, bundle, frames, tmp_path):
    copy = edited(bundle, tmp_path, lambda values: values["card"].update(optional_cameras=optional))
    predictor, (rgb, thermal) = Predictor.load(copy, "onnxruntime"), frames[0]
    with pytest.raises(InputError, match="rgb frames are absent"):
        predictor(None, thermal)
    if optional:
        assert_same(predictor(rgb), predictor(rgb, np.zeros_like(thermal)))
    else:
        with pytest.raises(InputError, match="thermal frames are absent"):
            predictor(rgb)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda values: values.update(format=99), "newer than this rgbt"),
        (lambda values: values.pop("card"), "lacks the key 'card'"),
        (lambda values: values.update(graph_checksum="0"), "not the file that was exported"),
        (lambda values: values["card"]["thermal_mapping"].update(low=None), "not a valid bundle"),
        (lambda values: values["rig"].update(crop=[0, 0, None, 9]), "not a valid bundle"),
        (lambda values: values.update(probe=[]), "not a valid bundle"),
        (lambda values: values["card"].update(min_score="high"), "not a valid bundle"),
        (lambda values: values["card"].update(classes=["one"] * 9), "not a valid bundle"),
        (lambda values: values["card"].update(input_wh=[10**6, 10**6]), "not a valid bundle"),
    ],
)
def test_a_damaged_bundle_is_refused(change, message, bundle, tmp_path):
    with pytest.raises(InputError, match=message):
        Predictor.load(edited(bundle, tmp_path, change))


def test_a_back_end_that_fails_parity_here_is_passed_over(bundle, monkeypatch, capsys):
    real = models.open_backend

    def faulty(name, *arguments):
        backend = real("onnxruntime", *arguments)
        return backend if name == "onnxruntime" else lambda *frames: [each * 1.1 for each in backend(*frames)]

    monkeypatch.setattr(models, "open_backend", faulty)
    monkeypatch.setattr(models, "installed_backends", lambda device: ["openvino", "onnxruntime"])
    assert models.load_model(bundle).backend.name == "onnxruntime"
    assert "openvino fails the parity check" in capsys.readouterr().err
    monkeypatch.setattr(models, "installed_backends", lambda device: ["openvino"])
    with pytest.raises(RgbtError, match="parity"):
        models.load_model(bundle)


@pytest.mark.parametrize(
    ("pixels", "row"), [(1, [0, 1, 2]), (-2, [3, 0, 0]), (7, [0, 0, 0]), (-7, [0, 0, 0])]
)
def test_a_shift_fills_with_black(pixels, row):
    assert shifted(np.uint8([[1, 2, 3]]), pixels).tolist() == [row]


def test_a_bundle_has_no_last_checkpoint(bundle):
    with pytest.raises(InputError, match="one checkpoint"):
        Predictor.load(bundle, checkpoint="last")
