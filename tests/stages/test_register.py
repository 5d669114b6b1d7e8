import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

from pipelines import load_spec
from pipelines.data.scene import RGB_TO_THERMAL, RGB_WH, THERMAL_WH
from pipelines.errors import InputError, RgbtError
from pipelines.portable.transform import project
from pipelines.stages.check import load_dataset
from pipelines.stages.register import load_aligned, register, staleness

CORNERS = np.array([[100.0, 80], [420, 70], [410, 300], [90, 310], [250, 200]])
TRUE = {"register.homography": RGB_TO_THERMAL.tolist()}
POINTS = np.hstack([CORNERS, project(RGB_TO_THERMAL, CORNERS)]).tolist()


def miss(matrix, shift=(0, 0)):
    return np.abs(project(np.array(matrix), CORNERS) - project(RGB_TO_THERMAL, CORNERS) - shift).max()


def copied(scene, folder, step=10, labels=True):
    """Every `step`th pair of the scene, with its labels and sequence names or with neither."""
    names = sorted(path.stem for path in (scene / "rgb").iterdir())[::step]
    for camera, suffix in (("rgb", "jpg"), ("thermal", "png")):
        (folder / camera).mkdir(parents=True)
        for name in names:
            shutil.copy(scene / camera / f"{name}.{suffix}", folder / camera)
    if labels:
        coco = json.loads((scene / "annotations.json").read_text())
        coco["images"] = [image for image in coco["images"] if Path(image["file_name"]).stem in names]
        ids = {image["id"] for image in coco["images"]}
        coco["annotations"] = [each for each in coco["annotations"] if each["image_id"] in ids]
        (folder / "annotations.json").write_text(json.dumps(coco))
    return folder


@pytest.fixture
def data(scene, tmp_path):
    return copied(scene, tmp_path / "data")


def spec_of(data, settings=None):
    return load_spec(None, {"data.root": data, "workspace": data.parent / "workspace", **(settings or {})})


def alter(paths, change):
    for path in paths:
        cv2.imwrite(str(path), change(cv2.imread(str(path), cv2.IMREAD_UNCHANGED)))


def label(path, names, boxes, size_wh):
    """The same boxes on each named frame."""
    images = [
        {"id": i, "file_name": n, "width": size_wh[0], "height": size_wh[1]} for i, n in enumerate(names)
    ]
    rows = [{"image_id": image["id"], "category_id": 1, "bbox": box} for image in images for box in boxes]
    annotations = [{"id": number, **row} for number, row in enumerate(rows)]
    categories = [{"id": 1, "name": "car"}]
    path.write_text(json.dumps({"images": images, "annotations": annotations, "categories": categories}))


def test_the_command_finds_the_rig_and_redoes_only_what_changed(rgbt, data):
    assert staleness(spec_of(data)) == "not made yet"
    first = rgbt("register", "--data", data, "--json").json
    assert first["reliable"] and not first["reused"] and miss(first["rgb_to_thermal"]) < 0.5
    assert all(Path(file).stat().st_size for file in first["files"]) and len(first["files"]) == 4
    assert "up to date" in rgbt("register", "--data", data).out
    assert staleness(spec_of(data)) is None

    coco = json.loads((data / "annotations.json").read_text())
    coco["annotations"].pop()
    (data / "annotations.json").write_text(json.dumps(coco))
    relabelled = register(spec_of(data))
    assert relabelled["reused"] and relabelled["boxes"]["kept"] == first["boxes"]["kept"] - 1
    assert "size_wh" in staleness(spec_of(data, {"register.size_wh": [250, 200]}))

    alter([min((data / "thermal").iterdir())], lambda image: image // 2)
    assert not register(spec_of(data))["reused"]


def test_an_unreliable_fit_feeds_nothing_until_points_are_given(rgbt, data):
    register(spec_of(data))
    alter((data / "thermal").iterdir(), lambda image: image * 0 + 9)
    done = rgbt("register", "--data", data, "--json")
    assert (done.status, done.json["reliable"]) == (1, False)
    assert "too little detail" in done.err and "pick-points.html" in done.err
    assert not (data.parent / "workspace/register/rigs.json").exists()
    with pytest.raises(RgbtError, match="not reliable"):
        load_aligned(spec_of(data))

    Path("points.json").write_text(json.dumps({"points": POINTS}))
    done = rgbt("register", "--data", data, "--points", "points.json", "--json")
    assert done.json["reliable"] and not done.json["confirmed"] and "unconfirmed" in done.err
    assert miss(done.json["rgb_to_thermal"]) < 0.01


def test_the_papers_recipe_is_under_the_same_check(rgbt, data):
    alter((data / "thermal").iterdir(), lambda image: 255 - image)
    done = rgbt("register", "--data", data, "--method", "orb", "--json")
    assert (done.status, done.json["method"], done.json["reliable"]) == (1, "orb", False)


def test_a_given_transform_is_refined_only_on_request(data):
    rough = np.array([[1, 0, 3], [0, 1, 0], [0, 0, 1]]) @ RGB_TO_THERMAL
    settings = {"register.homography": (-2 * rough).tolist()}
    assert miss(register(spec_of(data, settings))["rgb_to_thermal"], (3, 0)) < 1e-6
    assert miss(register(spec_of(data, settings | {"register.refine": True}))["rgb_to_thermal"]) < 0.5


def test_a_known_calibration_is_used(data):
    camera, terms = np.array([[260.0, 0, 160], [0, 260, 128], [0, 0, 1]]), [0.25, 0, 0, 0]
    pixels = np.float32(np.indices(THERMAL_WH).T.reshape(-1, 1, 2))
    table = cv2.undistortPoints(pixels, camera, np.array(terms), P=camera).reshape(*THERMAL_WH[::-1], 2)
    alter((data / "thermal").iterdir(), lambda image: cv2.remap(image, table, None, cv2.INTER_LINEAR))
    lens = {"camera_matrix": camera.tolist(), "dist_coeffs": terms}
    result = register(spec_of(data, {"register.thermal_calibration": lens}))
    assert result["agreement"] > 0.9 and miss(result["rig"]["rgb_to_thermal"]) < 0.7


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "none"}, "512x384 and 320x256"),
        ({"homography": [[1, 2, 3], [2, 4, 6], [0, 0, 1]]}, "cannot be inverted"),
        ({"homography": [[1, 0, 9000], [0, 1, 0], [0, 0, 1]]}, "do not overlap"),
        ({"points": POINTS[:3]}, "at least 4"),
        ({"points": [[x, x, x, x] for x in (10, 50, 90, 130)]}, "in a line"),
        ({"points": [[*row[2:], *row[:2]] for row in POINTS]}, "outside the 320x256"),
        ({"points": [*POINTS, [300, 120, 100, 150]]}, "point 6 is worst"),
        ({"points": POINTS, "homography": np.eye(3).tolist()}, "only one of"),
        ({"points_file": "absent.json"}, "absent.json"),
        ({"breaks": ["absent"]}, "no pair 'absent'"),
        ({"rigs": {"absent": {"points": POINTS}}}, "no rig 'absent'"),
    ],
)
def test_bad_settings_are_explained(data, settings, message):
    with pytest.raises(InputError, match=message):
        register(spec_of(data, {"register": settings}))


def test_boxes_are_carried_clipped_and_counted(data):
    half = [[0.5, 0, -0.25], [0, 0.5, -0.25], [0, 0, 1]]
    # The 256x192 shared view narrows to the square from x = 32 to 224.
    boxes = [[200, 100, 40, 60], [44, 100, 40, 60], [4, 100, 70, 60], [4, 100, 40, 60]]
    label(data / "annotations.json", ["street000_00.jpg"], boxes, RGB_WH)
    spec = spec_of(data, {"register": {"homography": half, "size_wh": [96, 96]}})
    assert register(spec)["boxes"] == {"kept": 3, "clipped": 2, "ignored": 1, "dropped": 1}
    first, second = load_aligned(spec)[0].pairs[:2]
    assert first.truth.boxes.tolist() == [[34, 25, 44, 40], [0, 25, 5, 40], [0, 25, 2.5, 40]]
    assert first.truth.ignore.tolist() == [False, False, True]
    assert first.aligned_wh == (96, 96) and second.truth is None


def test_equal_sizes_need_a_label_frame_only_if_unaligned(data):
    alter((data / "rgb").iterdir(), lambda image: cv2.warpPerspective(image, RGB_TO_THERMAL, THERMAL_WH))
    dataset, rigs = load_aligned(spec_of(data))
    assert rigs["default"].passes_through and dataset.pairs[0].aligned_wh == THERMAL_WH
    alter((data / "rgb").iterdir(), lambda image: np.roll(image, 5, axis=1))
    with pytest.raises(InputError, match="label_frame"):
        register(spec_of(data))
    assert register(spec_of(data, {"data.label_frame": "rgb"}))["rgb_to_thermal"][0][2] == pytest.approx(
        -5, abs=0.5
    )


def test_aligned_pairs_of_many_sizes_pass_through(scene, tmp_path):
    data = copied(scene, tmp_path / "data", labels=False)
    alter((data / "rgb").iterdir(), lambda image: cv2.warpPerspective(image, RGB_TO_THERMAL, THERMAL_WH))
    alter(data.glob("*/street00[12]*"), lambda image: image[:200, :300])
    dataset, rigs = load_aligned(spec_of(data))
    assert list(rigs) == ["default"] and rigs["default"].passes_through
    assert {pair.aligned_wh for pair in dataset.pairs} == {THERMAL_WH, (300, 200)}


def test_written_frames_are_an_aligned_data_set(rgbt, data):
    alter((data / "thermal").iterdir(), lambda image: image.astype(np.uint16) * 9 + 20000)
    arguments = (
        "register",
        "--data",
        data,
        "--set",
        "register.size_wh=[500, 425]",
        "--out",
        "out",
        "--every",
        2,
    )
    assert rgbt(*arguments, "--json").json["written"] == 3
    before = {path: path.read_bytes() for path in Path("out").rglob("*.*")}
    thermal = cv2.imread("out/thermal/street002_00.png", cv2.IMREAD_UNCHANGED)
    assert (thermal.dtype, thermal.shape) == (np.uint16, (425, 500)) and thermal.min() >= 20000

    Path("out/rgb/street002_00.png").unlink()
    assert rgbt(*arguments).status == 0
    assert before == {path: path.read_bytes() for path in Path("out").rglob("*.*")}
    assert "holds other frames" in rgbt(*arguments[:-1], 3).err
    assert "not empty" in rgbt(*arguments[:-3], data).err
    assert "among the data's frames" in rgbt(*arguments[:-3], data / "rgb/new").err

    raw = load_aligned(spec_of(data, {"register.size_wh": [500, 425]}))[0].pairs[::2]
    written, rigs = load_aligned(spec_of(Path("out").resolve()))
    assert rigs["default"].passes_through
    for old, new in zip(raw, written.pairs, strict=True):
        assert new.truth.boxes == pytest.approx(old.truth.boxes, abs=0.02) and new.sequence == old.sequence


@pytest.mark.parametrize("place", ["out/labels.json", "elsewhere/a/b/labels.json"])
def test_labels_drawn_on_written_frames_survive_a_new_registration(scene, tmp_path, place):
    data, labels = copied(scene, tmp_path / "data", labels=False), tmp_path / place
    register(spec_of(data, TRUE | {"register.size_wh": [160, 128]}), tmp_path / "out", every=6)
    labels.parent.mkdir(parents=True, exist_ok=True)
    label(labels, ["street000_00.png"], [[10, 20, 30, 40]], (160, 128))
    spec = spec_of(data, TRUE | {"data.annotations": labels, "data.label_frame": "aligned"})
    assert load_aligned(spec)[0].pairs[0].truth.boxes.tolist() == [[20, 40, 80, 120]]
    for record in tmp_path.rglob("registration.json"):
        record.unlink()
    with pytest.raises(InputError, match="160x128 frame"):
        load_aligned(spec)


def test_a_bump_is_located_and_followed(scene, tmp_path):
    data = copied(scene, tmp_path / "data", step=2, labels=False)
    for number, path in enumerate(sorted(data.glob("*/*"))):
        path.rename(path.with_stem(f"{number % 30:03d}"))
    alter(sorted((data / "thermal").iterdir())[22:], lambda image: np.roll(image, 9, axis=1))
    result = register(spec_of(data))
    assert result["breaks"] == ["022"] and "The rig moved" in result["warnings"][0]
    assert miss(result["rigs"]["default"]["rgb_to_thermal"]) < 0.5
    assert miss(result["rigs"]["from-022"]["rgb_to_thermal"], (9, 0)) < 1
    assert [pair.rig for pair in load_aligned(spec_of(data))[0].pairs] == ["default"] * 22 + ["from-022"] * 8
    with pytest.raises(RgbtError, match=r'breaks to \["022"\]'):
        register(spec_of(data, {"register.follow_moves": False}))


def test_a_sequence_that_does_not_fit_is_named_and_can_have_its_own_transform(scene, tmp_path):
    data = copied(scene, tmp_path / "data", step=4)
    alter(data.glob("thermal/street002*"), lambda image: np.roll(image, -12, axis=0))
    with pytest.raises(RgbtError, match="px off in sequence street002"):
        register(spec_of(data, {"register.follow_moves": False}))
    rigs = register(spec_of(data, {"register.per_sequence": True, "register.rigs.street001.points": POINTS}))[
        "rigs"
    ]
    assert len(rigs) == 6 and rigs["street001"]["method"] == "given"
    assert miss(rigs["street002"]["rgb_to_thermal"], (0, -12)) < 1.5


def test_real_aligned_data_passes_through(shared, tmp_path):
    result = register(load_spec(None, {"data.root": shared / "data/msrs", "workspace": tmp_path}))
    assert (result["method"], result["rig"], result["warnings"]) == ("aligned", {}, [])
    assert result["boxes"] == {"kept": 1481, "clipped": 0, "ignored": 0, "dropped": 0}


def test_a_real_rig_needs_its_lens_term(shared, tmp_path):
    result = register(load_spec(None, {"data.root": shared / "data/raw/metu_vistir", "workspace": tmp_path}))
    assert result["held_out_agreement"]["radial"] > 0.9 > 0.6 > result["held_out_agreement"]["plain"]
    assert result["breaks"] == ["sunny7_IM_12722"]


@pytest.mark.parametrize("cameras", ["street/{}", "{}"])
def test_frames_written_inside_the_data_folder_are_not_read_as_more_data(scene, tmp_path, cameras):
    data = copied(scene, tmp_path / "data")
    (data / "street").mkdir()
    for camera in ("rgb", "thermal"):
        (data / camera).rename(data / cameras.format(camera))
    before = load_dataset(spec_of(data)).pairs
    register(spec_of(data, TRUE), data / "aligned", every=2)
    after = load_dataset(spec_of(data)).pairs
    assert [(pair.id, pair.rgb, len(pair.truth.boxes)) for pair in after] == [
        (pair.id, pair.rgb, len(pair.truth.boxes)) for pair in before
    ]


def test_written_labels_keep_their_occlusion(data, tmp_path):
    coco = json.loads((data / "annotations.json").read_text())
    coco["annotations"] = [{**row, "occlusion": 2} for row in coco["annotations"]]
    (data / "annotations.json").write_text(json.dumps(coco))
    register(spec_of(data, TRUE), tmp_path / "out", every=6)
    assert set(load_dataset(spec_of(tmp_path / "out")).pairs[0].truth.occlusion) == {2}


def test_a_record_whose_matrix_was_altered_is_named(data, tmp_path):
    register(spec_of(data, TRUE), tmp_path / "out", every=6)
    record = json.loads((tmp_path / "out/registration.json").read_text())
    record["rigs"]["default"]["rgb_to_thermal"] = [1, 2]
    (tmp_path / "out/registration.json").write_text(json.dumps(record))
    with pytest.raises(InputError, match="was altered"):
        register(spec_of(tmp_path / "out"))
