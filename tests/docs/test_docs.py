"""The manual against the product."""

import re
import shlex
import shutil
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from typer.main import get_command

from pipelines.data.scene import THERMAL_WH
from pipelines.files import read_json
from pipelines.spec import build_spec
from pipelines.spec.yaml_text import parse_yaml
from rgbt_cli.app import COMMANDS, app
from tests.docs.spec_reference import PAGE, key_tables

ROOT = PAGE.parents[1]
PAGES = [ROOT / "README.md", *sorted(PAGE.parent.glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(page):
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("rgbt ")]


def test_the_spec_reference_is_the_codes():
    assert PAGE.read_text().endswith(key_tables()), "run python -m tests.docs.spec_reference"


def test_every_command_is_listed():
    assert tuple(re.findall(r"^\| `(\w+)` \|", (ROOT / "docs/commands.md").read_text(), re.M)) == COMMANDS


@each_page
def test_commands_and_specs_parse(page):
    for name, *arguments in commands(page):
        command = get_command(app).commands[name]
        assert command.make_context(name, arguments).params
    for block in blocks(page, "yaml"):
        assert build_spec(parse_yaml(block, page))


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", path.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def write_video(path, frames, form):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("ffv1", rate=10)
        codec = stream.codec_context
        codec.height, codec.width = frames[0].shape[:2]
        codec.pix_fmt = "bgr0" if form == "bgr24" else form
        for frame in [*(av.VideoFrame.from_ndarray(each, form) for each in frames), None]:
            container.mux(stream.encode(frame))


@pytest.fixture
def rig(scene, tmp_path):
    """The demo scene as a user might hold it: unregistered, 16-bit thermal, YOLO labels, and two videos."""
    root, coco = tmp_path / "my-rig", read_json(scene / "annotations.json")
    shutil.copytree(scene / "rgb", root / "rgb")
    (root / "thermal").mkdir(), (root / "labels").mkdir()
    (root / "classes.txt").write_text("\n".join(category["name"] for category in coco["categories"]))
    numbers = {category["id"]: number for number, category in enumerate(coco["categories"])}
    for path in (scene / "thermal").iterdir():
        cv2.imwrite(
            str(root / f"thermal/{path.stem}.png"), cv2.imread(str(path), 0).astype(np.uint16) * 8 + 7000
        )
    for image in coco["images"]:
        rows = [
            [numbers[box["category_id"]], *np.array([x + w / 2, y + h / 2, w, h]) / (THERMAL_WH * 2)]
            for box in coco["annotations"]
            if box["image_id"] == image["id"]
            for x, y, w, h in [box["bbox"]]
        ]
        np.savetxt(root / f"labels/{Path(image['file_name']).stem}.txt", rows, "%g")
    for camera, form in (("rgb", "bgr24"), ("thermal", "gray16le")):
        frames = [
            cv2.imread(str(path), cv2.IMREAD_UNCHANGED) for path in sorted((root / camera).iterdir())[:5]
        ]
        write_video(tmp_path / f"{camera}.mkv", frames, form)


@pytest.mark.usefixtures("rig")
def test_the_walk_through_runs_as_written(rgbt, tmp_path):
    """Only the preset is swapped, for one that trains in seconds with no download."""
    for arguments in commands(ROOT / "docs/your-own-rig.md"):
        done = rgbt(*("demo" if word == "small" else word for word in arguments))
        assert done.status == 0, done.err
    assert list(tmp_path.glob("workspace/runs/*/visualize/test/report.html"))
    assert len(read_json(tmp_path / "results/detections.json")["annotations"]) >= 5
    with av.open(str(tmp_path / "results/annotated.mp4")) as video:
        assert len(list(video.decode(video=0))) == 5
    (example,) = blocks(ROOT / "docs/commands.md", "python")
    exec(example.replace('"train.seed": 1', '"preset": "demo"'), {})
