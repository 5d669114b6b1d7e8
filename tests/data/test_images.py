import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from pipelines.data.images import read_frame, verify_unchanged
from pipelines.data.records import Dataset, Source, images_fingerprint, labels_fingerprint
from pipelines.errors import InputError
from tests.data.building import BOX, coco, picture, problems, read, write, write_pairs

COLOUR = picture(0)
GREY = COLOUR[..., 0].copy()


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("a.png", GREY),
        ("a.bmp", np.dstack([GREY] * 3)),
        ("a.png", np.dstack([GREY] * 4)),
        ("a.png", GREY.astype(np.uint16) * 8 + 7000),
        ("a.tif", np.dstack([GREY.astype(np.uint16) * 64] * 3)),
        ("a.tiff", GREY.astype(np.int16) - 100),
        ("a.tiff", GREY.astype(np.float32) / 7 - 10),
        ("a.tiff", GREY / 7),
    ],
    ids=lambda value: f"{value.dtype}{value.shape}" if hasattr(value, "shape") else value,
)
def test_thermal_keeps_its_depth(tmp_path, name, saved):
    frame = read_frame(Source(str(write(tmp_path / name, saved))), "thermal")
    assert frame.dtype == saved.dtype and np.array_equal(frame, np.atleast_3d(saved)[..., 0])


def test_rgb_comes_in_rgb_order_from_any_form(tmp_path):
    def back(name, saved):
        return read_frame(Source(str(write(tmp_path / name, saved))), "rgb").astype(int)

    assert np.array_equal(back("a.png", np.dstack([COLOUR, GREY])), COLOUR[..., ::-1])
    assert np.array_equal(back("b.png", GREY), np.dstack([GREY] * 3))
    for name, deep in (("c.png", COLOUR.astype(np.uint16) * 16), ("d.tif", COLOUR / np.float32(255))):
        assert np.abs(back(name, deep) - COLOUR[..., ::-1]).max() <= 1


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif"])
@pytest.mark.parametrize("camera", ["rgb", "thermal"])
def test_exif_rotation(tmp_path, name, camera):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(GREY)).save(tmp_path / name, exif=exif)
    frame = np.atleast_3d(read_frame(Source(str(tmp_path / name)), camera))[..., 0]
    assert np.abs(frame.astype(int) - GREY).mean() < 3


@pytest.mark.parametrize("side", [9000, 60000])
def test_a_small_file_that_claims_a_huge_image_is_refused_from_its_header(tmp_path, side):
    content = write(tmp_path / "a.png", GREY).read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    write(tmp_path / "a.png", content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])
    with pytest.raises(InputError, match="64 megapixels"):
        read_frame(Source(str(tmp_path / "a.png")), "rgb")


def test_a_rarer_depth_is_a_problem(tmp_path):
    write_pairs(tmp_path, "abc")
    write(tmp_path / "thermal/b.png", GREY.astype(np.uint16))
    assert problems(tmp_path) == [f"{tmp_path}/thermal/b.png: 16-bit, while most thermal frames are 8-bit."]


def test_a_changed_frame_is_noticed(tmp_path):
    pairs = read(write_pairs(tmp_path, "ab")).pairs
    verify_unchanged(pairs)
    write(tmp_path / "thermal/b.png", GREY)
    with pytest.raises(InputError, match=r"b\.png: has changed"):
        verify_unchanged(pairs)


def test_records_survive_a_move(tmp_path):
    project = write_pairs(tmp_path / "project", "abc")
    write(project / "labels.json", coco({"a.png": [BOX, ("car", 0.1, 1 / 3, 9, 9)], "c.png": []}))
    dataset = read(project)
    dataset.save(project / "runs/dataset.json")
    moved = Dataset.load(project.rename(tmp_path / "moved") / "runs/dataset.json")
    verify_unchanged(moved.pairs)
    assert [pair.truth and len(pair.truth.boxes) for pair in moved.pairs] == [2, None, 0]
    for digest in (images_fingerprint, labels_fingerprint):
        assert digest(moved.pairs) == digest(dataset.pairs)
