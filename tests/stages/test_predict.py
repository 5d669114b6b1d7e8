import json
import os
import re
import shutil
import subprocess
import sys
import weakref
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from pipelines import Predictor, evaluate
from pipelines.data.images import read_pairs
from pipelines.reporting.footage import VideoWriter
from pipelines.stages import predict as stage


def rows_by_pair(content, images):
    names = {image["id"]: image["pair"] for image in images}
    rows = {name: [] for name in names.values()}
    for row in content:
        rows[names[row["image_id"]]].append([*row["bbox"], row["score"], row["category_id"]])
    return rows


def one_pair(trained):
    pair = trained.pairs("test")[0]
    return "--rgb", pair.rgb.path, "--thermal", pair.thermal.path


def film(trained, folder, name, count):
    frames = list(read_pairs(trained.dataset.pairs[:count]))
    for index, camera in enumerate(("rgb", "thermal")):
        with VideoWriter(folder / camera / name, 12.5) as video:
            for pair in frames:
                video.add(pair[index] if index == 0 else np.dstack([pair[index]] * 3))


def test_raw_frames_give_evals_boxes(rgbt, trained, bundle, scene):
    folder = Path(evaluate(trained.spec, trained, subset="test", device="cpu")["folder"])
    images = json.loads((folder / "annotations.json").read_text())["images"]
    expected = rows_by_pair(json.loads((folder / "detections.json").read_text()), images)
    done = rgbt(
        "predict", "--model", bundle, "--data", scene, "--frame=aligned", "--no-pictures", "--out=o", "--json"
    )
    content = json.loads(Path("o/detections.json").read_text())
    assert (done.json["pairs"], done.json["detections"]) == (60, len(content["annotations"]))
    found = rows_by_pair(content["annotations"], content["images"])
    assert sum(map(len, expected.values())) > len(expected)
    for name, rows in expected.items():
        np.testing.assert_allclose(found[name][:5], rows[:5], atol=0.01)


def test_one_pair_gives_a_picture_and_boxes_in_rgb_pixels(rgbt, trained, bundle):
    assert rgbt("predict", "--model", bundle, *one_pair(trained), "--min-score=0.1", "--out=o").status == 0
    content, pair = json.loads(Path("o/detections.json").read_text()), trained.pairs("test")[0]
    (image,) = content["images"]
    assert (image["file_name"], image["width"], image["height"]) == (
        Path(pair.rgb.path).name,
        *pair.rgb.size_wh,
    )
    assert min(row["score"] for row in content["annotations"]) >= 0.1
    assert len(cv2.imread(f"o/pictures/{image['pair']}.jpg")) == image["height"]


@pytest.mark.parametrize("clips", [{"a.mp4": 4}, {"a.mp4": 2, "b.mp4": 3}])
def test_videos_give_annotated_videos(rgbt, trained, bundle, tmp_path, clips):
    for name, count in clips.items():
        film(trained, tmp_path, name, count)
    done = rgbt("predict", "--model", bundle, "--rgb=rgb", "--thermal=thermal", "--out=o", "--json")
    assert done.json["pairs"] == sum(clips.values())
    for name, count in clips.items():
        with av.open("o/annotated.mp4" if len(clips) == 1 else f"o/videos/{name}") as video:
            assert (video.streams.video[0].codec_context.name, video.streams.video[0].average_rate) == (
                "h264",
                12.5,
            )
            assert len(list(video.decode(video=0))) == count


def test_frames_are_let_go_as_the_stream_moves_on(trained, bundle):
    rgb, thermal = next(read_pairs(trained.pairs("test")[:1]))
    alive = []

    def pairs():
        for number in range(80):
            frame = rgb.copy()
            alive.append(weakref.ref(frame))
            yield str(number), frame, thermal

    held = [
        sum(each() is not None for each in alive) for _ in stage._detected(Predictor.load(bundle), pairs(), 0)
    ]
    assert len(held) == 80 and max(held) < 20


def test_a_pair_of_the_wrong_size_is_named_and_nothing_is_written(rgbt, trained, bundle):
    cv2.imwrite("small.png", np.zeros((50, 60), np.uint8))
    done = rgbt("predict", "--model", bundle, *one_pair(trained)[:3], "small.png", "--out=o")
    assert done.status == 2 and "Pair '" in done.err and "60x50" in done.err
    assert not Path("o/detections.json").exists()


def test_two_models_are_fused(rgbt, trained, bundle):
    best = []
    for more in ((), ("--model", trained.folder, "--device=cpu")):
        assert rgbt("predict", "--model", bundle, *more, *one_pair(trained), "--out=o").status == 0
        best.append(json.loads(Path("o/detections.json").read_text())["annotations"][0]["score"])
    assert best[1] == pytest.approx(1 - (1 - best[0]) ** 2, abs=1e-4)


def test_a_bundle_runs_without_pytorch_and_leaves_no_trace_in_the_home_folder(trained, bundle, tmp_path):
    script = """
import sys
from pipelines import Predictor
from rgbt_cli.app import app
assert not app(sys.argv[1:], standalone_mode=False)
Predictor.load(sys.argv[3], "onnxruntime")
heavy = {"torch", "mmdet", "mmengine", "mmcv", "timm", "onnx", "scipy", "matplotlib", "openvino_telemetry"}
assert not heavy & {name for name, module in sys.modules.items() if module}
"""
    (tmp_path / "home").mkdir()
    # The vendors' libraries are quiet of their own accord where they see a CI variable.
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path / "home")}
    command = [sys.executable, "-c", script, "predict", "--model", bundle, *one_pair(trained), "--out=o"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert not list((tmp_path / "home").iterdir())


def test_swapped_cameras_are_named(rgbt, trained, bundle):
    _, rgb, _, thermal = one_pair(trained)
    done = rgbt("predict", "--model", bundle, "--rgb", thermal, "--thermal", rgb, "--out=o")
    assert done.status == 2 and "Swap --rgb and --thermal" in done.err


def test_it_says_how_much_is_drawn(rgbt, trained, bundle):
    arguments = "predict", "--model", bundle, *one_pair(trained), "--out=o"
    done = rgbt(*arguments, "--draw-score=0", "--json")
    assert done.json["drawn"] == done.json["detections"] > 0 and "Warning" not in done.err
    assert "lower --draw-score" in rgbt(*arguments, "--draw-score=1").out


def test_a_missing_camera_is_mentioned(rgbt, trained, bundle, tmp_path):
    description = shutil.copytree(bundle, tmp_path / "bundle") / "bundle.json"
    description.write_text(
        re.sub(r'("optional_cameras": )\[[^]]*]', r'\1["thermal"]', description.read_text())
    )
    done = rgbt("predict", "--model=bundle", *one_pair(trained)[:2], "--out=o")
    assert done.status == 0 and "no thermal frames" in done.err


def test_a_videos_progress_has_a_total(rgbt, trained, bundle, tmp_path, monkeypatch):
    film(trained, tmp_path, "a.mp4", 4)
    totals = []
    monkeypatch.setattr(stage.progress, "track", lambda items, label, total: totals.append(total) or items)
    rgbt(
        "predict", "--model", bundle, "--rgb=rgb/a.mp4", "--thermal=thermal/a.mp4", "--no-pictures", "--out=o"
    )
    assert totals == [4]
