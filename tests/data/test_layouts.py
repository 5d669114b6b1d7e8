import math

import pytest

from pipelines import load_spec, register, train
from pipelines.errors import InputError
from pipelines.inference.outputs import OutputFolder
from pipelines.runs import find_run
from pipelines.stages.check import check
from pipelines.workspace import Artifact
from tests.conftest import TINY
from tests.data.building import (
    BOX,
    boxes_of,
    coco,
    kaist,
    picture,
    problems,
    read,
    spec_for,
    voc,
    write,
    write_pair,
    write_pairs,
    write_video,
    yolo,
)

OTHER = ("person", 30, 10, 50, 40)


def facts(dataset):
    return [(pair.id, pair.subset, pair.sequence, pair.condition) for pair in dataset.pairs]


@pytest.mark.parametrize(
    ("name", "pairs", "boxes", "more"),
    [
        ("FLIR_aligned", 10, {"person": 39, "bike": 2, "car": 42}, {"subsets": {"test": 10}}),
        ("KAIST", 6, {"person": 44}, {"ignored": {"people": 4}, "conditions": {"day": 3, "night": 3}}),
        ("LLVIP", 10, {"person": 46}, {"subsets": {"train": 10}}),
        ("M3FD", 6, {"0": 29, "1": 22, "3": 1, "4": 1}, {"subsets": {}}),
        ("MSRS", 5, {"person": 29, "bicycle": 2, "car": 9}, {"conditions": {"day": 3, "night": 2}}),
    ],
)
def test_real_samples(shared, rgbt, name, pairs, boxes, more):
    result = rgbt("check", "--data", shared / "data/layouts" / name, "--json").json
    expected = {"pairs": pairs, "boxes": boxes, "problems": [], "aligned": True, **more}
    assert {key: result[key] for key in expected} == expected


@pytest.mark.parametrize("name", ["FLIR_aligned", "KAIST", "LLVIP", "M3FD", "MSRS"])
def test_real_samples_train(shared, tmp_path, name):
    places = {"data.root": shared / "data/layouts" / name, "workspace": tmp_path}
    result = train(load_spec(None, {**TINY, **places, "train.epochs": 1, "split.resplit": True}))
    assert math.isfinite(find_run(tmp_path, result["run"]).history[0]["loss"])


def test_llvip(tmp_path):
    for subset, name in (("train", "010001"), ("train", "020001"), ("test", "190001")):
        write_pair(tmp_path, f"visible/{subset}/{name}.jpg", f"infrared/{subset}/{name}.jpg")
        write(tmp_path / f"Annotations/{name}.xml", voc([BOX]))
    dataset = read(tmp_path)
    assert (dataset.layout, dataset.aligned, len(boxes_of(dataset))) == ("LLVIP", True, 3)
    assert facts(dataset)[:2] == [("test/190001", "test", "19", None), ("train/010001", "train", "01", None)]


def test_m3fd_with_voc(tmp_path):
    write_pair(tmp_path, "Vis/00000.png", "Ir/00000.png")
    write(tmp_path / "Annotation/00000.xml", voc([BOX]))
    dataset = read(tmp_path)
    assert (dataset.layout, dataset.aligned, boxes_of(dataset)) == ("M3FD", True, {"00000": [BOX]})


def test_m3fd_with_yolo_and_lists(tmp_path):
    for name, subset in (("00000", "train"), ("00001", "val")):
        write_pair(tmp_path, f"vi/{name}.png", f"ir/{name}.png")
        write(tmp_path / f"labels/{name}.txt", yolo([BOX]))
        write(tmp_path / f"meta/{subset}.txt", f"{name}.png\n")
    write(tmp_path / "meta/pred.txt", "00001.png\n")
    dataset = read(tmp_path)
    assert (dataset.aligned, dataset.classes) == (True, ["0"])
    assert [pair.subset for pair in dataset.pairs] == ["train", "val"]


def test_flir_aligned_release(tmp_path):
    top = tmp_path / "align"
    for name, subset in (("FLIR_00002", "train"), ("FLIR_08864", "validation")):
        write_pair(top, f"JPEGImages/{name}_RGB.jpg", f"JPEGImages/{name}_PreviewData.jpeg")
        write(top / f"Annotations/{name}_PreviewData.xml", voc([BOX]))
        write(top / f"Annotations/{name}_mask.jpg", picture(0))
        write(top / f"AnnotatedImages/{name}_PreviewData.jpg", picture(0))
        write(top / f"align_{subset}.txt", f"{name}_PreviewData\n")
    for root in (top, tmp_path):
        dataset = read(root)
        assert facts(dataset) == [("FLIR_00002", "train", None, None), ("FLIR_08864", "val", None, None)]
        assert dataset.aligned and len(boxes_of(dataset)) == 2


@pytest.mark.parametrize("frame", [None, "rgb"])
def test_flir_adas(tmp_path, frame):
    top = tmp_path / "FLIR_ADAS_v2"
    table = {f"video-Aa-frame-00000{n}-r{n}.jpg": f"video-Bb-frame-00000{1 - n}-t{n}.jpg" for n in (0, 1)}
    for rgb, thermal in table.items():
        write_pair(top, f"video_rgb_test/data/{rgb}", f"video_thermal_test/data/{thermal}", (96, 80))
        write(top / f"video_thermal_test/analyticsData/{thermal[:-3]}tiff", picture(0))
    write_pair(top, "images_rgb_train/data/a.jpg", "images_thermal_train/data/b.jpg")
    write(top / "images_thermal_train/coco.json", coco({"data/b.jpg": [BOX]}))
    write(top / "video_rgb_test/coco.json", coco({f"data/{name}": [OTHER] for name in table}, (96, 80)))
    write(top / "video_thermal_test/coco.json", coco({f"data/{name}": [BOX] for name in table.values()}))
    write(tmp_path / "rgb_to_thermal_vid_map.json", table)
    for root in (top, tmp_path):
        dataset = read(root, label_frame=frame)
        assert (dataset.aligned, dataset.label_frame) == (False, frame or "thermal")
        assert list(boxes_of(dataset).values()) == [[OTHER if frame else BOX]] * 2
        assert [pair.thermal.path.rpartition("/")[2] for pair in dataset.pairs] == list(table.values())
        assert {(pair.subset, pair.sequence) for pair in dataset.pairs} == {("test", "video-aa")}


@pytest.mark.parametrize("labels", ["annotations/{}/V000/I00000.txt", "annotations/{}_V000_I00000.txt"])
def test_kaist_nested(tmp_path, labels):
    for name, box in (("set00", BOX), ("set09", OTHER)):
        write_pair(tmp_path, f"images/{name}/V000/visible/I00000.jpg", f"images/{name}/V000/lwir/I00000.jpg")
        write(tmp_path / labels.format(name), kaist([box, ("cyclist", 1, 1, 9, 9), ("person?", 1, 1, 9, 9)]))
    dataset = read(tmp_path)
    assert facts(dataset) == [
        ("set00/V000/I00000", "train", "set00/V000", "day"),
        ("set09/V000/I00000", "test", "set09/V000", "night"),
    ]
    assert list(boxes_of(dataset).values()) == [[BOX], [OTHER]] and dataset.classes == ["person"]
    assert dataset.pairs[0].truth.labels.tolist() == [0, -1, -1]
    assert len(boxes_of(read(tmp_path, rename={"cyclist": "person"}))["set00/V000/I00000"]) == 2


def test_msrs_detection(tmp_path):
    for name in (10, 2):
        write_pair(tmp_path, f"detection/vi/{name}.png", f"detection/ir/{name}.png")
        write(tmp_path / f"detection/labels/{name}.txt", yolo([BOX]))
    write_pair(tmp_path, "train/vi/00001D.png", "train/ir/00001D.png")
    dataset = read(tmp_path / "detection")
    assert (dataset.aligned, [pair.id for pair in dataset.pairs]) == (True, ["2", "10"])
    assert list(boxes_of(read(tmp_path))) == ["detection/2", "detection/10"]


def test_city_scene_unregistered(tmp_path):
    for subset, sequence in (("train", "seq1"), ("val", "seq2")):
        place = f"images_unprocessed/{subset}/{sequence}"
        write_pair(tmp_path, f"{place}/rgb/000001.png", f"{place}/thermal/000001.png", (96, 80))
        for camera, box, size in (("rgb", OTHER, (96, 80)), ("thermal", BOX, (64, 48))):
            labels = coco({"000001.png": [box]}, size)
            write(tmp_path / f"annotations/{subset}/{sequence}/{camera}/COCO/annotations.json", labels)
            write(tmp_path / f"annotations/{subset}/{camera}/{sequence}/annotations.json", labels)
            write(tmp_path / f"annotations/{subset}/{camera}/{sequence}/COCO/annotations.json", labels)
            write(tmp_path / f"annotations/{subset}/{camera}/annotations.json", labels)
            write(tmp_path / f"images/{camera}/{subset}/000001.png", picture(0))
    dataset = read(tmp_path)
    assert facts(dataset) == [
        ("train/seq1/000001", "train", "train/seq1", None),
        ("val/seq2/000001", "val", "val/seq2", None),
    ]
    assert (dataset.label_frame, list(boxes_of(dataset).values())) == ("thermal", [[BOX]] * 2)
    assert list(boxes_of(read(tmp_path, label_frame="rgb")).values()) == [[OTHER]] * 2


def test_city_scene_registered(tmp_path):
    name = "thermal-21-08-05_17-10-07_000090"
    for subset, box in (("train", BOX), ("val", OTHER)):
        write_pair(tmp_path, f"rgb/{subset}/{name}.png", f"thermal/{subset}/{name}.png")
        write(tmp_path / f"coco_{subset}.json", coco({f"{name}.png": [box]}))
    dataset = read(tmp_path)
    assert boxes_of(dataset) == {f"train/{name}": [BOX], f"val/{name}": [OTHER]}
    assert dataset.aligned and dataset.pairs[0].sequence == "21-08-05_17-10-07"


@pytest.mark.parametrize(
    ("rgb", "thermal", "pair_id"),
    [
        ("RGB/a b.JPG", "Thermal/a b.TIFF", "a b"),
        ("color/東京 é.bmp", "LWIR/東京 e\u0301.png", "東京 é"),
        ("visible/7_vis.png", "infrared/7_ir.png", "7"),
        ("rgb_1080/rgb_7.png", "thermal_16bit/thermal_7.png", "rgb_7"),
        ("DJI_0001_W.JPG", "DJI_0001_T.JPG", "DJI_0001"),
        ("thermal_rig/rgb/v1.2.png", "thermal_rig/thermal/v1.2.png", "v1.2"),
        ("shot1/rgb.png", "shot1/thermal.png", "rgb"),
        ("vi/00001.png", "ir/00001.png", "00001"),
    ],
)
def test_usual_names_are_found_and_not_taken_for_aligned(tmp_path, rgb, thermal, pair_id):
    write_pair(tmp_path, rgb, thermal)
    folder = (tmp_path / rgb).parent
    for clutter in (".DS_Store", "._a.png", "Thumbs.db", "__MACOSX/b.png"):
        write(folder / clutter, b"junk")
    dataset = read(tmp_path)
    assert [(pair.id, pair.rgb.path) for pair in dataset.pairs] == [(pair_id, str(tmp_path / rgb))]
    assert not dataset.aligned


def test_folders_give_sequences_and_conditions(tmp_path):
    write_pairs(tmp_path, ["day/a/1", "night/b/1"])
    assert facts(read(tmp_path)) == [
        ("day/a/1", None, "day/a", "day"),
        ("night/b/1", None, "night/b", "night"),
    ]


def test_stray_folders_and_detections_are_noted_and_not_read(tmp_path):
    write_pairs(tmp_path, ["1"])
    write_pairs(tmp_path / "aligned", ["1"])
    write_pair(tmp_path, "rgb_preview/1.png", "thermal_preview/1.png")
    labels = coco({"1.png": [BOX]})
    write(tmp_path / "aligned/annotations.json", labels)
    labels["annotations"][0]["score"] = 0.9
    write(tmp_path / "out/detections.json", labels)
    result = check(spec_for(tmp_path))
    assert (result["pairs"], result["labelled"], len(result["notes"])) == (1, 0, 5)


def test_a_sequence_that_lacks_a_camera_is_a_problem(tmp_path):
    for name in ("seq1", "seq2"):
        write_pairs(tmp_path / name, ["1"])
    write(tmp_path / "seq3/rgb/1.png", picture(0))
    (found,) = problems(tmp_path)
    assert "seq3/rgb/1.png: unpaired" in found


def test_a_link_loop_ends_and_deep_nesting_is_refused(tmp_path):
    write_pairs(tmp_path, ["1"])
    (tmp_path / "rgb/again").symlink_to(tmp_path)
    assert len(read(tmp_path).pairs) == 1
    tmp_path.joinpath(*"d" * 40).mkdir(parents=True)
    with pytest.raises(InputError, match="32 levels"):
        read(tmp_path)


def test_unknown_folder_names_get_the_remedy(tmp_path):
    write_pair(tmp_path, "cam0/1.png", "cam1/1.png")
    with pytest.raises(InputError, match="--rgb and --thermal"):
        read(tmp_path)
    write(tmp_path / "cam1/1.txt", yolo([BOX]))
    dataset = read(tmp_path, rgb=tmp_path / "cam0", thermal=tmp_path / "cam1")
    assert (dataset.label_frame, len(boxes_of(dataset))) == ("thermal", 1)


def test_written_frames_do_not_displace_the_videos_beside_them(tmp_path):
    frames = [picture(number) for number in range(4)]
    write_video(tmp_path / "rgb.mkv", frames, 10)
    write_video(tmp_path / "thermal.mkv", [frame[..., 0] for frame in frames], 10)
    register(spec_for(tmp_path, {"register.method": "none"}), tmp_path / "to-label", every=2)
    assert [pair.rgb.frame for pair in read(tmp_path).pairs] == [0, 1, 2, 3]
    for video in tmp_path.glob("*.mkv"):
        video.unlink()
    assert [pair.id for pair in read(tmp_path).pairs] == ["0", "2"]


@pytest.mark.parametrize("content", ['{"format": 1}', "not JSON"])
def test_another_tools_registration_file_hides_no_sequence(tmp_path, content):
    write_pairs(tmp_path / "first", ["1"]), write_pairs(tmp_path / "second", ["2"])
    write(tmp_path / "second/registration.json", content)
    assert [pair.id for pair in read(tmp_path).pairs] == ["first/1", "second/2"]


def test_results_written_among_the_frames_hide_only_themselves(tmp_path):
    write_pairs(tmp_path, ["first/1", "second/2"])
    with OutputFolder(tmp_path / "rgb/second").writing("predict", ["pictures"]) as scratch:
        write(scratch / "pictures/2.jpg", picture(0))
    Artifact(tmp_path / "rgb/artifact").ensure(
        {}, {}, lambda folder: {"": write(folder / "3.png", picture(3))}
    )
    assert [pair.id for pair in read(tmp_path).pairs] == ["first/1", "second/2"]
