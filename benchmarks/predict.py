"""`rgbt predict` as a whole process: its first result, its rate on video, and its memory on a long one.

python -m benchmarks.predict BUNDLE RGB_VIDEO THERMAL_VIDEO [--repeat 100] [--pictures] [--backend NAME]
"""

import argparse
import statistics
import tempfile
from pathlib import Path

import av

from benchmarks.command import Measured, measure_command
from pipelines.data.video import read_frame
from pipelines.portable.network import CAMERAS
from pipelines.reporting.drawing import encode

STARTS = 5


def measure(bundle: Path, rgb: Path, thermal: Path, out: Path, flags: list[str]) -> Measured:
    places = [f"--model={bundle}", f"--rgb={rgb}", f"--thermal={thermal}", f"--out={out}"]
    return measure_command("predict", *places, *flags)


def loop(source: Path, target: Path, times: int) -> None:
    """Repeat a clip's packets, so that it decodes at the same cost."""
    with av.open(str(source)) as clip, av.open(str(target), "w") as output:
        copy = output.add_stream_from_template(clip.streams.video[0])
        length = clip.streams.video[0].duration or 0
        for turn in range(times):
            with av.open(str(source)) as again:
                for packet in again.demux(video=0):
                    if packet.pts is not None and packet.dts is not None:
                        packet.pts, packet.dts = packet.pts + turn * length, packet.dts + turn * length
                        packet.stream = copy
                        output.mux(packet)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("bundle", *CAMERAS):
        parser.add_argument(name, type=Path)
    parser.add_argument("--repeat", type=int, default=100, help="the long video's length, in clips")
    parser.add_argument("--pictures", action="store_true", help="also write the annotated video")
    parser.add_argument("--backend", help="default: the fastest that is installed")
    options = parser.parse_args()
    clips = {camera: getattr(options, camera) for camera in CAMERAS}
    backend = [f"--backend={options.backend}"] if options.backend else []
    flags = backend if options.pictures else [*backend, "--no-pictures"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for camera, clip in clips.items():
            (folder / f"{camera}.png").write_bytes(encode(read_frame(str(clip), 0, camera), ".png"))
            loop(clip, folder / f"{camera}.mp4", options.repeat)
        one = options.bundle, folder / "rgb.png", folder / "thermal.png", folder / "out"
        starts = [measure(*one, backend) for _ in range(STARTS)]
        seconds = statistics.median(each.seconds for each in starts)
        cpu_seconds = statistics.median(each.cpu_seconds for each in starts)
        print(f"One pair, start to exit: {seconds:.2f} s, {cpu_seconds:.2f} CPU s (median of {STARTS})")
        for rgb, thermal in (clips.values(), (folder / "rgb.mp4", folder / "thermal.mp4")):
            run = measure(options.bundle, rgb, thermal, folder / "out", flags)
            pairs = run.result["pairs"]
            print(
                f"{pairs} pairs of video: {pairs / run.seconds:.1f} a second with start-up, "
                f"{1000 * run.cpu_seconds / pairs:.1f} CPU ms each, peak {run.peak_mib:.0f} MiB"
            )


if __name__ == "__main__":
    main()
