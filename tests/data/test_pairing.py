import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipelines.data.images import read_frame, read_pairs
from pipelines.data.pairing import stream_frames, stream_matches
from pipelines.data.records import Source
from pipelines.data.timing import nearest, timestamp
from pipelines.data.video import timed_frames, video_fps
from pipelines.errors import InputError
from tests.data.building import (
    BOX,
    boxes_of,
    coco,
    picture,
    problems,
    read,
    spec_for,
    write,
    write_pair,
    write_pairs,
    write_video,
)


def stream_pairs(data):
    return stream_frames(stream_matches(data), data)


def partners(dataset):
    return {pair.id: pair.thermal.path.rpartition("/")[2] for pair in dataset.pairs}


def test_files_never_pair_by_position(tmp_path):
    write_pair(tmp_path, "rgb/a.png", "thermal/b.png")
    with pytest.raises(InputError, match="never by position"):
        read(tmp_path, skip_problems=True)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pairs.csv", "rgb,thermal\n1.png,2.png\n2.png,1.png\n"),
        ("pairs.csv", '\ufeffMy pairs\r\nNote;Thermal;RGB\r\n\r\nx;"thermal/2.png"; 1 \r\n;1;2\r\n;;\r\n'),
        ("pairs.json", '{"1.png": "2.png", "2.png": "1.png"}'),
    ],
)
def test_a_table_overrules_names(tmp_path, name, text):
    write_pairs(tmp_path, ["1", "2"])
    write(tmp_path / "labels.json", coco({"1.png": [BOX]}))
    table = write(tmp_path / name, text)
    assert "matches several" in problems(tmp_path, pair_table=table)[0]
    dataset = read(tmp_path, pair_table=table, label_frame="thermal")
    assert (partners(dataset), boxes_of(dataset)) == ({"1": "2.png", "2": "1.png"}, {"2": [BOX]})


def test_faults_of_a_table_are_named(tmp_path):
    write_pairs(tmp_path, ["1", "2"])
    found = problems(tmp_path, pair_table=write(tmp_path / "t.csv", "rgb,thermal\n1,1\n2,3\n"))
    assert "t.csv, line 3: '3' matches no image" in found[0] and len(found) == 3


@pytest.mark.parametrize(
    ("name", "unit", "seconds"),
    [
        ("cam0_1628175007.25", None, 1628175007.25),
        ("1628175007250", None, 1628175007.25),
        ("1628175007250000000", None, 1628175007.25),
        ("1628175007_250000000", None, 1628175007.25),
        ("2021-08-05_14-50-07.250", None, 1628175007.25),
        ("20210805T145007250", None, 1628175007.25),
        ("12.5", None, 12.5),
        ("frame_001250", "ms", 1.25),
        ("frame_001250", None, None),
    ],
)
def test_timestamps(name, unit, seconds):
    assert timestamp(name, unit) == pytest.approx(seconds, abs=1e-5)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.integers(0, 50)), st.lists(st.integers(0, 50)), st.integers(0, 5))
def test_nearest_agrees_with_trying_all(rgb, thermal, tolerance):
    found = list(nearest(*([(at, at) for at in sorted(side)] for side in (rgb, thermal)), tolerance))
    assert [at for at, _ in found] == sorted(rgb)
    for at, partner in found:
        gap = min((abs(at - other) for other in thermal), default=99)
        assert partner is None if gap > tolerance else abs(at - partner) == gap


def test_images_pair_by_time(tmp_path):
    for rgb, thermal in (("10.00", "11.01"), ("10.10", "11.09"), ("10.20", "11.90")):
        write_pair(tmp_path, f"rgb/{rgb}.png", f"thermal/{thermal}.png")
    timed = {"pairing": "time", "time_offset": -1}
    assert ["10.20" in each or "11.90" in each for each in problems(tmp_path, **timed)] == [True, True]
    assert partners(read(tmp_path, skip_problems=True, **timed)) == {
        "10.00": "11.01.png",
        "10.10": "11.09.png",
    }


def numbered(count, channels=(), dtype=np.uint8):
    return [np.full((48, 64, *channels), number, dtype) for number in range(count)]


@pytest.mark.parametrize(("offset", "first"), [(0, 0), (0.2, 5)])
def test_videos_pair_by_time_alike_for_training_and_prediction(tmp_path, offset, first):
    write_video(tmp_path / "rgb.mkv", numbered(30, (3,)), 30)
    write_video(tmp_path / "thermal.mkv", numbered(11, dtype=np.uint16), 10)
    write(tmp_path / "labels.json", coco({"frame_000012.PNG": [BOX], "13.jpg": []}))
    dataset = read(tmp_path, time_offset=offset)
    expected = [(str(n), n, round((n / 30 - offset) * 10)) for n in range(first, 30)]
    frames = zip(dataset.pairs, read_pairs(dataset.pairs), strict=True)
    assert [(pair.id, rgb.max(), thermal.max()) for pair, (rgb, thermal) in frames] == expected
    streamed = list(stream_pairs(spec_for(tmp_path, time_offset=offset).data))
    assert [(name, rgb.max(), thermal.max()) for name, rgb, thermal in streamed] == expected
    assert streamed[0][2].dtype == np.uint16 and video_fps(tmp_path / "thermal.mkv") == 10
    assert boxes_of(dataset) == {"12": [BOX], "13": []}


def test_folders_of_videos_are_sequences(tmp_path):
    for clip in ("Clip-A", "b"):
        write_video(tmp_path / f"rgb/{clip}.mkv", numbered(2, (3,)), 10)
        write_video(tmp_path / f"thermal/{clip}.mkv", numbered(2), 10)
    write(tmp_path / "labels.json", coco({"Clip-A/frame_01.png": [BOX], "b_000.png": []}))
    dataset = read(tmp_path)
    assert boxes_of(dataset) == {"Clip-A/1": [BOX], "b/0": []}
    assert len({pair.sequence for pair in dataset.pairs}) == 2


@pytest.mark.parametrize(
    ("suffix", "codec"),
    [("mp4", "libx264"), ("mkv", "libx264"), ("avi", "libx264"), ("ts", "libx264"), ("avi", "mpeg4")],
)
def test_any_frame_of_a_video_can_be_read_by_number(tmp_path, suffix, codec):
    frames = [np.roll(picture(0), number, axis=1) for number in range(40)]
    path = str(write_video(tmp_path / f"v.{suffix}", frames, 25, codec, "yuv420p", g="8", bf="2"))
    times, in_order = zip(*timed_frames(path, "rgb"), strict=True)
    assert times == pytest.approx(np.arange(40) / 25)
    for number in np.random.default_rng(0).integers(0, 40, 40).tolist():
        assert np.array_equal(read_frame(Source(path, number), "rgb"), in_order[number])
    with pytest.raises(InputError, match="no frame 40"):
        read_frame(Source(path, 40), "rgb")


def test_a_playlist_under_a_videos_name_is_not_followed(tmp_path):
    write_video(tmp_path / "other.mkv", numbered(2), 10)
    with pytest.raises(InputError, match="unreadable as a video"):
        video_fps(write(tmp_path / "v.mp4", "ffconcat version 1.0\nfile other.mkv\n"))


def test_streams_of_files_folders_and_one_camera(tmp_path):
    write_pairs(tmp_path, ["2", "10"])
    rgb, thermal = tmp_path / "rgb", tmp_path / "thermal"

    def streamed(**data):
        found = stream_pairs(spec_for(tmp_path, **data).data)
        return [(name, *(frame is not None for frame in frames)) for name, *frames in found]

    assert streamed() == streamed(rgb=rgb, thermal=thermal) == [("2", True, True), ("10", True, True)]
    assert streamed(rgb=rgb / "2.png", thermal=thermal / "10.png") == [("2", True, True)]
    assert streamed(rgb=None, thermal=thermal) == [("2", False, True), ("10", False, True)]
    write(rgb / "2.png", b"broken")
    with pytest.raises(InputError, match=r"2\.png: unreadable"):
        streamed()
    assert streamed(skip_problems=True) == [("10", True, True)]
    assert not (tmp_path / ".workspace").exists()
