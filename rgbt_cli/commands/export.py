"""`rgbt export`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

from rgbt_cli.commands.eval import CheckpointOption
from rgbt_cli.completion import choice
from rgbt_cli.console import show
from rgbt_cli.options import Result, RunOption, Shared

RigOption = Annotated[str | None, Option(help="The registration to use, where there are several.")]
RigsOption = Annotated[Path | None, Option(help="A rigs.json from `rgbt register`, in place of the model's.")]


def command(
    shared: Shared,
    out: Annotated[Path, Option(help="The bundle's folder.")],
    run: RunOption = None,
    precision: Annotated[str, choice("fp32, or for a CPU bf16 or int8.", "fp32", "bf16", "int8")] = "fp32",
    target: Annotated[str | None, choice("A Jetson: tx2, xavier or orin.", "tx2", "xavier", "orin")] = None,
    checkpoint: CheckpointOption = "best",
    rig: RigOption = None,
    rigs: RigsOption = None,
    max_ap_loss: Annotated[
        float, Option(min=0, help="The AP points that bf16 or int8 may lose on val.")
    ] = 1.0,
    model: Annotated[Path | None, Option(help="A bundle whose rig is to be replaced, with --rigs.")] = None,
) -> Result:
    """Write a bundle that runs without PyTorch."""
    from pipelines.stages.export import export

    return export(shared.load(), out, run, precision, target, checkpoint, rig, rigs, max_ap_loss, model)


def display(result: Result) -> None:
    kind = f"for {result['target']}" if result["target"] else result["precision"]
    show(f"Bundle of {result['run']} ({kind}, {result['megabytes']:.1f} MB): {result['bundle']}")
    for name, check in result["checks"].items():
        if "ap" in check:
            found = f"val AP {100 * check['ap']:.2f} ({-100 * check['ap_lost']:+.2f} against the run)"
        else:
            found = f"scores within {check['score']:.6f} of PyTorch's, boxes within {check['box']:.3%}"
        label = "simulated fp16" if name == "fp16" else name
        verdict = " (rejected)" if name in result["rejected_backends"] else ""
        show(f"  {label}{verdict}: {found}, on {check['pairs']} pairs")
    inputs = "--rgb RGB --thermal THERMAL --out DIR"
    if result["target"]:
        show(f"Copy the folder to the board, and run there: python3 detect.py {inputs}")
    else:
        show(f"Run it: rgbt predict --model {shlex.quote(result['bundle'])} {inputs}")
