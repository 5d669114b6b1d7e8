"""Reading `trtexec`'s console log, from TensorRT 8.0 to 10."""

import re
from typing import Any

from pipelines.errors import RgbtError

_NUMBER = r"(\d{1,9}(?:\.\d{1,12})?(?:e[-+]?\d{1,2})?)"


def _line(log: str, name: str) -> str:
    # `Latency:` and `GPU Compute Time:` are also the endings of other lines.
    found = re.search(rf"\[I\] {name}: *(.*)", log)
    return found[1].strip() if found else ""


def _milliseconds(line: str, statistic: str) -> float | None:
    found = re.search(rf"{re.escape(statistic)} = {_NUMBER} ms", line)
    return float(found[1]) if found else None


def _version(verdict: str) -> str | None:
    """v8201 is 8.2.1 and v100300 is 10.3.0."""
    tag = re.search(r"\[TensorRT v(?:(\d)(\d)|(\d\d)(\d\d))(\d\d)\]", verdict)
    return ".".join(str(int(part)) for part in tag.groups() if part) if tag else None


def _causes(log: str) -> str:
    """A parse failure's cause can sit on an information line."""
    lines = [line for line in log.splitlines() if "[E]" in line or "No importer registered" in line]
    return "".join(f"\n  {line[:300]}" for line in lines[:4] or log.strip().splitlines()[-3:])


def read_log(log: str) -> dict[str, Any]:
    """The figures that the log holds. One that it lacks, such as 8.2's default p95, is None."""
    verdict = re.search(r"^&&&& (PASSED|FAILED).*", log, re.MULTILINE)
    if not verdict:
        raise RgbtError(
            f"trtexec stopped before its verdict:{_causes(log)}",
            "The board may have run out of memory or power. Close other programs there and try again.",
        )
    if verdict[1] == "FAILED":
        raise RgbtError(
            f"trtexec could not build or run the network:{_causes(log)}",
            "Check the board's JetPack version against docs/benchmarking.md.",
        )
    latency = _line(log, "Latency")
    median = _milliseconds(latency, "median")
    if not median:
        raise RgbtError(
            "trtexec passed but printed no performance summary.",
            "Run it without --dumpProfile, --buildOnly or --skipInference.",
        )
    throughput = re.match(rf"{_NUMBER} qps", _line(log, "Throughput"))
    return {
        "median_ms": median,
        "p95_ms": _milliseconds(latency, "percentile(95%)"),
        "fps": 1000 / median,
        "compute_ms": _milliseconds(_line(log, "GPU Compute Time"), "median"),
        "throughput_qps": float(throughput[1]) if throughput else None,
        "with_transfers": bool(_milliseconds(_line(log, "H2D Latency"), "max")),
        "tensorrt": _version(verdict[0]),
    }
