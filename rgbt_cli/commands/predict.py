"""`rgbt predict`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from pipelines.errors import InputError
from rgbt_cli.commands.eval import CheckpointOption, DeviceOption
from rgbt_cli.commands.export import RigOption, RigsOption
from rgbt_cli.completion import choice
from rgbt_cli.console import show
from rgbt_cli.options import Result, RunOption, Shared


def command(
    shared: Shared,
    out: Annotated[Path, Option(help="The folder for detections.json and the pictures or video.")],
    model: Annotated[
        list[str] | None, Option(help="A bundle or a run. Repeat it to fuse their boxes.")
    ] = None,
    run: RunOption = None,
    frame: Annotated[
        str | None, choice("Whose pixels boxes are in: rgb, thermal or aligned.", "rgb", "thermal", "aligned")
    ] = None,
    pictures: Annotated[bool, Option("--pictures/--no-pictures", help="Write annotated frames.")] = True,
    draw_score: Annotated[float, Option(min=0, max=1, help="The lowest score that is drawn.")] = 0.3,
    min_score: Annotated[float, Option(min=0, max=1, help="Leave out lower scores altogether.")] = 0.0,
    backend: Annotated[
        str | None, choice("pytorch, onnxruntime or openvino.", "pytorch", "onnxruntime", "openvino")
    ] = None,
    device: DeviceOption = "auto",
    checkpoint: CheckpointOption = "best",
    rig: RigOption = None,
    rigs: RigsOption = None,
) -> Result:
    """Detect objects in raw pairs: two images, two folders or two videos."""
    from pipelines.stages.predict import predict

    if model and run:
        raise InputError(
            "--run and --model both name a model.", "Give one, or repeat --model to fuse several."
        )
    loading = {"backend": backend, "device": device, "checkpoint": checkpoint, "rig": rig, "rigs": rigs}
    return predict(shared.load(), out, model or run or (), frame, pictures, draw_score, min_score, **loading)


def display(result: Result) -> None:
    from pipelines.progress import counted

    show(
        f"{counted(result['detections'], 'detection')} in {counted(result['pairs'], 'pair')}, "
        f"in {result['frame']} pixels ({result['backend']}, {result['pairs_per_second']:.1f} pairs a second)"
    )
    if result["detections"] and result["drawn"] is not None:
        hint = "" if result["drawn"] else " To see weaker ones, lower --draw-score."
        show(f"Drawn: the {result['drawn']} with a score of at least {result['draw_score']:g}.{hint}")
    for path in result["files"]:
        show(f"  {path}")
