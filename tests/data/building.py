"""Tiny data sets, written as people hold them."""

import json
import zlib

import av
import cv2
import numpy as np

from pipelines import load_spec
from pipelines.errors import InputError
from pipelines.stages.check import check, load_dataset

SIZE_WH = (64, 48)
BOX = ("person", 8, 6, 24, 30)


def picture(seed, size_wh=SIZE_WH):
    coarse = np.random.default_rng(zlib.crc32(str(seed).encode())).integers(0, 256, (6, 8, 3), np.uint8)
    return cv2.resize(coarse, size_wh)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        content = cv2.imencode(path.suffix.lower(), content)[1].tobytes()
    elif isinstance(content, dict | list):
        content = json.dumps(content, indent=1)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def write_pair(root, rgb, thermal, rgb_wh=SIZE_WH):
    write(root / rgb, picture(rgb, rgb_wh))
    write(root / thermal, picture(thermal)[..., 0])


def write_pairs(root, ids, rgb_wh=SIZE_WH):
    for name in ids:
        write_pair(root, f"rgb/{name}.png", f"thermal/{name}.png", rgb_wh)
    return root


def coco(boxes_by_file, size_wh=SIZE_WH, **per_image):
    names = list(dict.fromkeys(box[0] for boxes in boxes_by_file.values() for box in boxes))
    size = {"width": size_wh[0], "height": size_wh[1]} if size_wh else {}
    annotations = [
        {"image_id": at, "category_id": names.index(name) + 1, "bbox": [x1, y1, x2 - x1, y2 - y1]}
        for at, boxes in enumerate(boxes_by_file.values())
        for name, x1, y1, x2, y2 in boxes
    ]
    return {
        "images": [
            {"id": at, "file_name": file, **size, **{key: values[at] for key, values in per_image.items()}}
            for at, file in enumerate(boxes_by_file)
        ],
        "annotations": [{"id": at, **row} for at, row in enumerate(annotations, 1)],
        "categories": [{"id": at, "name": name} for at, name in enumerate(names, 1)],
    }


def voc(boxes, size_wh=SIZE_WH):
    item = (
        "<object>\n<name>{}</name>\n<bndbox><xmin>{}</xmin><ymin>{}</ymin>\n"
        "<xmax>{}</xmax><ymax>{}</ymax></bndbox>\n</object>\n"
    )
    size = "<size><width>{}</width><height>{}</height></size>\n".format(*size_wh)
    objects = "".join(item.format(*box) for box in boxes)
    return f'<?xml version="1.0" encoding="utf-8"?>\n<annotation>\n{size}{objects}</annotation>\n'


def yolo(boxes, classes=("person",), size_wh=SIZE_WH):
    width, height = size_wh
    return "".join(
        f"{classes.index(name)} {(x1 + x2) / 2 / width:.6f} {(y1 + y2) / 2 / height:.6f} "
        f"{(x2 - x1) / width:.6f} {(y2 - y1) / height:.6f}\n"
        for name, x1, y1, x2, y2 in boxes
    )


def kaist(boxes):
    rows = (f"{name} {x1} {y1} {x2 - x1} {y2 - y1} 0 0 0 0 0 0 0\n" for name, x1, y1, x2, y2 in boxes)
    return "% bbGt version=3\n" + "".join(rows)


def write_video(path, frames, fps, codec="ffv1", pixels=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    form = "rgb24" if frames[0].ndim == 3 else "gray" if frames[0].dtype == np.uint8 else "gray16le"
    with av.open(str(path), "w") as file:
        stream = file.add_stream(codec, fps, options=options)
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        stream.codec_context.pix_fmt = pixels or {"rgb24": "bgr0"}.get(form, form)
        for frame in frames:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), format=form)))
        file.mux(stream.encode())
    return path


def spec_for(root, settings=None, **data):
    """The workspace is a hidden folder, so that it may lie inside the data."""
    keys = {f"data.{key}": value for key, value in {"root": None if "rgb" in data else root, **data}.items()}
    return load_spec(None, {"workspace": root / ".workspace", **keys, **(settings or {})})


def read(root, **data):
    return load_dataset(spec_for(root, **data))


def problems(root, **data):
    try:
        return check(spec_for(root, **data))["problems"]
    except InputError as error:
        return error.details["problems"]


def boxes_of(dataset):
    """Each labelled pair's boxes as (class name, x1, y1, x2, y2), less ignore regions."""
    return {
        pair.id: [
            (dataset.classes[label], *box)
            for label, box, ignore in zip(
                pair.truth.labels, pair.truth.boxes.tolist(), pair.truth.ignore, strict=True
            )
            if not ignore
        ]
        for pair in dataset.pairs
        if pair.truth is not None
    }
