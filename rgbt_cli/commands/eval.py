"""`rgbt eval`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from pipelines.errors import InputError
from rgbt_cli.completion import choice
from rgbt_cli.console import show, show_table
from rgbt_cli.options import Result, RunOption, Shared

if TYPE_CHECKING:
    from pipelines.reporting.tables import Table

SEQUENCES_SHOWN = 12
SplitOption = Annotated[
    str | None,
    choice(
        "test, val, train, or all that the model did not train on. Default: test.",
        "test",
        "val",
        "train",
        "all",
    ),
]
ProtocolOption = Annotated[str, choice("coco, or kaist for the log-average miss rate.", "coco", "kaist")]
CheckpointOption = Annotated[str, choice("best (chosen on val) or last.", "best", "last")]
DropOption = Annotated[str | None, choice("Black out a camera: rgb or thermal.", "rgb", "thermal")]
ShiftOption = Annotated[int, Option(metavar="PX", help="Put thermal this many pixels to the right of RGB.")]
DeviceOption = Annotated[str, choice("auto, cpu, cuda or cuda:N.", "auto", "cpu", "cuda")]


def command(
    shared: Shared,
    run: RunOption = None,
    model: Annotated[
        list[Path] | None, Option(help="A bundle or run. Repeat it to score a late fusion.")
    ] = None,
    annotations: Annotated[
        Path | None, Option(help="COCO or KAIST JSON, to score --detections against.")
    ] = None,
    detections: Annotated[Path | None, Option(help="Any tool's COCO JSON or KAIST text.")] = None,
    split: SplitOption = None,
    protocol: ProtocolOption = "coco",
    checkpoint: CheckpointOption = "best",
    drop: DropOption = None,
    shift: ShiftOption = 0,
    backend: Annotated[
        str | None,
        choice("Default: pytorch for a run, the fastest for a bundle.", "pytorch", "onnxruntime", "openvino"),
    ] = None,
    device: DeviceOption = "auto",
) -> Result:
    """Score a run, a bundle, or another tool's detections."""
    if annotations or detections:
        from pipelines.stages.scoring.files import score_files

        if run or model or split or drop or shift or backend or checkpoint != "best" or shared.data:
            raise InputError(
                "--annotations and --detections score two files as they are.",
                "Leave out the options that choose a model or its data. Only --protocol applies.",
            )
        if shared.spec or shared.settings:
            shared.load()
        return score_files(annotations, detections, protocol)
    from pipelines.stages.evaluate import evaluate

    spec, spec_data = shared.load(), names_data(shared)
    return evaluate(spec, run, model, split, checkpoint, protocol, drop, shift, backend, device, spec_data)


def names_data(shared: Shared) -> bool:
    """Whether the command line itself names data; an experiment.yaml that merely lies here does not."""
    keys = (setting.strip().startswith(("data.", "data=")) for setting in shared.settings or ())
    return bool(shared.spec or shared.data or shared.rgb or shared.thermal or any(keys))


def show_with_notes(table: Table) -> None:
    show_table(table.title, table.headings, table.rows)
    for note in table.notes:
        show(note)


def display(result: Result) -> None:
    from pipelines.reporting.score_tables import miss_rate_table, score_table

    show_with_notes(score_table(result, SEQUENCES_SHOWN))
    if result.get("protocol") == "kaist":
        show("")
        show_with_notes(miss_rate_table(result))
    if "folder" in result:
        show(f"Detections and tables{' (already scored)' if result['reused'] else ''}: {result['folder']}")
