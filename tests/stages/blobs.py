"""Runs whose detector needs no training: it reports the bright patches that one camera sees."""

import cv2
import numpy as np

from pipelines import load_spec
from pipelines.data.records import Split
from pipelines.files import write_json
from pipelines.inference.model import Model
from pipelines.portable.card import ModelCard
from pipelines.portable.thermal import ThermalMapping
from pipelines.runs import Run
from pipelines.stages.register import load_aligned
from pipelines.workspace import Artifact

AWKWARD = "<b>=1+1_&"
SIZE_WH = (96, 64)


def write_data(folder, pairs=40, seed=0, classes=(AWKWARD,)):
    """One patch a pair, of the last class. On odd pairs it is night, and RGB does not see it."""
    random = np.random.default_rng(seed)
    images, boxes = [], []
    for at in range(pairs):
        x, y = random.integers(0, 40, 2).tolist()
        for camera in ("rgb", "thermal"):
            frame = cv2.resize(random.integers(0, 99, (8, 12), np.uint8), SIZE_WH)
            if camera == "thermal" or at % 2 == 0:
                frame[y : y + 20, x : x + 16] = 160 + at
            (folder / camera).mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(folder / camera / f"{at:03}.png"), frame)
        condition = ("day", "night")[at % 2]
        images.append(
            {"id": at, "file_name": f"{at:03}.png", "width": 96, "height": 64, "condition": condition}
        )
        boxes.append({"id": at, "image_id": at, "category_id": len(classes), "bbox": [x, y, 16, 20]})
    categories = [{"id": number, "name": name} for number, name in enumerate(classes, 1)]
    write_json(
        folder / "annotations.json", {"images": images, "annotations": boxes, "categories": categories}
    )
    return folder


def write_run(workspace, data, name, camera="thermal", val=range(16, 20), test=range(20, 40), inherited=()):
    """It trained on the first 16 pairs, and an ancestor of it on `inherited`."""
    spec = load_spec(None, {"workspace": workspace, "data.root": data, "register.method": "none"})
    (dataset, rigs), folder = load_aligned(spec), workspace / "runs" / name
    folder.mkdir(parents=True)
    dataset.save(folder / "dataset.json")
    ids = ([dataset.pairs[at].id for at in part] for part in (range(16), val, test))
    Split(*ids, near_duplicates={"val": 0, "test": 3}).save(folder / "split.json")
    card = ModelCard(dataset.classes, SIZE_WH, [8], ["rgb", "thermal"], [], ThermalMapping())
    seen = [dataset.pairs[at] for at in (*range(16), *inherited)]
    files = {
        "spec.yaml": spec.plain(),
        "model.json": card.to_dict(),
        "rigs.json": {key: rig.to_dict() for key, rig in rigs.items()},
        "trained-on.json": [source.digest for pair in seen for source in (pair.rgb, pair.thermal)],
        "history.json": [{"epoch": 1, "loss": 2.0}, {"epoch": 2, "loss": 1.0, "val_ap50": 0.5}],
    }
    for file, content in files.items():
        write_json(folder / file, content)
    (folder / "best.safetensors").write_text(camera)
    (folder / "last.safetensors").write_text("rgb")
    Artifact(folder).ensure({}, {}, lambda _: {})
    write_json(workspace / "latest.json", {"run": name})
    return Run(folder)


class Blobs:
    name = "blobs"

    def __init__(self, camera):
        self.camera = camera

    def __call__(self, rgb, thermal):
        frame = (rgb if self.camera == "rgb" else thermal)[0, :, :, 0]
        x, y, width, height = cv2.boundingRect(np.uint8(frame > 128))
        return np.float32([[[x, y, x + width, y + height]]]), np.float32([[[frame.max() / 255]]])

    def explain(self, rgb, thermal):
        return {"gate_thermal": thermal[..., 0], "fused": rgb}


def load_blobs(path, backend=None, device="auto", checkpoint="best", throughput=False):
    """Stands in for `load_model`."""
    run = Run(path)
    return Model(run.card, Blobs(run.weights(checkpoint).read_text()), run.rigs, run.name, run.folder)
