"""`bench` on a Jetson. No figure comes from anywhere but that board's own `trtexec`."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pipelines import __version__, progress
from pipelines.errors import InputError, RgbtError
from pipelines.files import file_digest, read_text
from pipelines.inference.jetson.board import SCRIPT, Board, find_board, measure_command, write_kit
from pipelines.inference.jetson.transcript import CHIPS, LIMIT_MIB, Transcript
from pipelines.portable.bundle import GRAPH, is_bundle, read_bundle
from pipelines.runs import Run
from pipelines.spec import Spec
from pipelines.stages.measuring.store import kept
from pipelines.workspace import Artifact


@dataclass
class BoardBench:
    """Measures runs and bundles on one board, or takes their figures from a kit's `result`."""

    spec: Spec
    device: str
    host: str | None = None
    result: Path | None = None

    def __post_init__(self) -> None:
        if self.host and self.result:
            raise InputError("--host measures, and --result imports.", "Give one of them.")
        if self.host is not None:
            self.spec = self.spec.changed({f"bench.hosts.{self.device}": self.host})

    @cached_property
    def _board(self) -> Board | None:
        hosts: dict[Any, str] = self.spec.bench.hosts
        return find_board(self.device, hosts.get(self.device), prefer_host=bool(self.host))

    @cached_property
    def _imported(self) -> Transcript:
        assert self.result
        transcript = Transcript(read_text(self.result, LIMIT_MIB), str(self.result))
        transcript.check_whole()
        transcript.check_board(self.device)
        return transcript

    def reachable(self) -> bool:
        """Whether figures can be had. Raises if the host or the result is another board's."""
        return (self._imported if self.result else self._board) is not None

    def _home(self, model: Path) -> Path:
        """A bundle is the user's to copy about, so nothing is written in it."""
        return self.spec.workspace / "bench" / model.name if is_bundle(model) else model / "bench"

    def _content(self, model: Path) -> dict[str, str]:
        return {"model": file_digest(model / GRAPH if is_bundle(model) else Run(model).weights())}

    def _network(self, model: Path) -> Path:
        if is_bundle(model):
            bundle = read_bundle(model)
            # Each board's TensorRT takes all that the older boards' do.
            if bundle.target not in list(CHIPS)[: list(CHIPS).index(self.device) + 1]:
                raise InputError(
                    f"{model}: this bundle was not exported for {self.device}.",
                    f"Export it with --target {self.device}, or bench its run.",
                )
            bundle.graph()
            return model / GRAPH

        def build(scratch: Path) -> dict[str, Any]:
            from pipelines.models.checkpoint import load_detector
            from pipelines.models.export import export_onnx

            run = Run(model)
            export_onnx(load_detector(run), run.card.input_wh, scratch / GRAPH, self.device)
            return {}

        folder = self._home(model) / "networks" / self.device
        Artifact(folder).ensure({"rgbt": __version__}, self._content(model), build)
        return folder / GRAPH

    def has_result(self, model: Path) -> bool:
        return not Artifact(self._home(model) / self.device).stale(self._settings, self._content(model))

    @property
    def _settings(self) -> dict[str, Any]:
        return {"precision": self.spec.bench.precision}

    def measure(
        self, models: Sequence[Path], home: Path | None = None, reuse: bool = False
    ) -> list[dict[str, Any]]:
        """A result for each model. With no board to reach, writes one kit for all under `home` and raises."""
        reuse = reuse and not self.result
        if not (reuse and all(map(self.has_result, models))) and not self.reachable():
            raise self._kit(models, (home or self._home(models[0])) / "kits" / self.device)
        return [self._one(model, reuse) for model in models]

    def _one(self, model: Path, reuse: bool) -> dict[str, Any]:
        def measure() -> dict[str, Any]:
            network = self._network(model)
            if self.result:
                transcript = self._imported
            else:
                assert self._board
                progress.say(f"Building and timing {model.name} on the {self.device}. This takes minutes.")
                transcript = self._board.measure(network, self.spec.bench.precision)
                transcript.check_board(self.device)
            return self._read(transcript, file_digest(network), model)

        settings = {"precision": self._imported.precision} if self.result else self._settings
        return kept(self._home(model) / self.device, settings, self._content(model), measure, reuse)

    def _read(self, transcript: Transcript, digest: str, model: Path) -> dict[str, Any]:
        try:
            row = transcript.row(digest)
        except InputError:
            raise
        except RgbtError as error:
            log = self._home(model) / f"{self.device}-failure.txt"
            log.write_text(transcript.text, "utf-8")
            cause = f"{transcript.origin}: {error.cause}"
            raise RgbtError(cause, f"{error.remedy} The whole log is {log}", {"log": str(log)}) from None
        hardware = transcript.hardware()
        hardware["versions"]["tensorrt"] = row.pop("tensorrt")
        row["input_wh"] = (read_bundle(model) if is_bundle(model) else Run(model)).card.input_wh
        found = {"device": self.device, "model": model.name, "hardware": hardware, "rows": [row]}
        return {**found, "transcript": transcript.text}

    def _kit(self, models: Sequence[Path], folder: Path) -> RgbtError:
        networks = [self._network(model) for model in models]
        inputs = {str(index): file_digest(path) for index, path in enumerate([SCRIPT, *networks])}
        Artifact(folder).ensure({}, inputs, lambda scratch: {"networks": write_kit(scratch, networks)})
        command = shlex.join(measure_command(self.device, self.spec.bench.precision))
        return RgbtError(
            f"This machine is no {self.device} board and no host is named, so nothing was measured.",
            "Add --host USER@BOARD, or carry the kit over:\n"
            f"  1. Copy this folder to the board: {folder}\n"
            f"  2. In it, on the board: {command} | tee result.txt\n"
            "  3. Copy result.txt back, and run this command again with --result result.txt",
            {"kit": str(folder)},
        )
