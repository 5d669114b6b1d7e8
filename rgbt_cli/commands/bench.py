"""`rgbt bench`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from rgbt_cli.completion import choice
from rgbt_cli.console import show, show_table
from rgbt_cli.options import Result, RunOption, Shared

HostOption = Annotated[str | None, Option(help="The board's ssh destination, such as me@xavier.")]
ResultOption = Annotated[Path | None, Option(help="Import the result.txt of a kit that ran on the board.")]
COLUMNS = {
    "median_ms": ("Median ms", "{:.2f}"),
    "p95_ms": ("p95 ms", "{:.2f}"),
    "fps": ("fps", "{:.1f}"),
    "speedup": ("Speed-up", "{:.2f}x"),
    "peak_mib": ("Peak MiB", "{:.0f}"),
    "peak_gpu_mib": ("GPU MiB", "{:.0f}"),
}


def command(
    shared: Shared,
    run: RunOption = None,
    model: Annotated[list[Path] | None, Option(help="A bundle; repeat it, or add --run, to compare.")] = None,
    device: Annotated[
        str,
        choice(
            "auto, cpu, cuda, cuda:N, or a Jetson: tx2, xavier or orin.",
            "auto",
            "cpu",
            "cuda",
            "tx2",
            "xavier",
            "orin",
        ),
    ] = "auto",
    backend: Annotated[
        str | None,
        choice("pytorch, onnxruntime, openvino or all.", "pytorch", "onnxruntime", "openvino", "all"),
    ] = None,
    baseline: Annotated[bool, Option("--baseline", help="Also time stock MMDetection.")] = False,
    compile: Annotated[bool, Option("--compile", help="Also time torch.compile.")] = False,
    train: Annotated[bool, Option("--train", help="Time training in place of inference.")] = False,
    memory: Annotated[bool, Option(help="Measure each row's peak memory in a process of its own.")] = True,
    host: HostOption = None,
    result: ResultOption = None,
) -> Result:
    """Measure latency, speed and memory, here or on a Jetson."""
    from pipelines.stages.bench import bench

    return bench(shared.load(), run, model, device, baseline, train, backend, compile, host, result, memory)


def _cell(value: Any, form: str) -> str | None:
    return None if value is None else form.format(value)


def display(result: Result) -> None:
    rows = result["rows"]
    columns = {key: each for key, each in COLUMNS.items() if any(row.get(key) is not None for row in rows)}
    size = " at {}x{}".format(*rows[0]["input_wh"]) if "input_wh" in rows[0] else ""
    if result.get("training"):
        what = "a training step; fps counts images"
    else:
        what = "one pair, " + ("the network only" if rows[0]["network_only"] else "arrays to boxes")
    show_table(
        f"{result['model']}{size}: {what}",
        ["Back end", *(heading for heading, _ in columns.values())],
        [
            [row["backend"], *(_cell(row.get(key), form) for key, (_, form) in columns.items())]
            for row in rows
        ],
    )
    if "stages_ms" in rows[0]:
        show_table(
            "Median ms of each part (a dash: counted in the network)",
            ["Back end", "Read", "Register", "Fuse", "Network", "NMS"],
            [[row["backend"], *(_cell(ms, "{:.2f}") for ms in row["stages_ms"].values())] for row in rows],
        )
    for row in rows:
        if row.get("gate_share") is not None:
            show(f"The gate takes {row['gate_share']:.2%} of {row['backend']}'s time.")
        if row.get("with_transfers") is False:
            show("This trtexec did not time the copies to and from the GPU.")
    show(f"Measured on {result['hardware']['name']}")
    show(f"Saved in {result['folder']}")
