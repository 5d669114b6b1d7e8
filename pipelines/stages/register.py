"""The register stage: find how the cameras line up, and carry the labels into the frame that they share."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from pipelines import progress
from pipelines.data.images import read_pairs
from pipelines.data.records import Dataset, Pair, images_fingerprint
from pipelines.errors import InputError, RgbtError
from pipelines.files import fingerprint, read_json, write_bytes, write_json
from pipelines.portable.rig import Rig
from pipelines.registration import export
from pipelines.registration.fitting import Outcome, Task, register_rig, untouched
from pipelines.registration.footage import evenly
from pipelines.registration.groups import DEFAULT, rig_groups
from pipelines.registration.labels import carry
from pipelines.reporting import alignment
from pipelines.reporting.drawing import encode
from pipelines.spec import Spec
from pipelines.stages import check
from pipelines.workspace import Artifact, locked

RIGS = "rigs.json"
PICKER = "pick-points.html"


@dataclass
class _Plan:
    """What the fit depends on, which leaves out the labels. `aligned` says why no fit is needed."""

    spec: Spec
    dataset: Dataset
    tasks: dict[str, Task]
    aligned: str | None = None

    @classmethod
    def of(cls, spec: Spec, dataset: Dataset) -> "_Plan":
        settings, pairs = spec.register, dataset.pairs
        unequal = next((pair for pair in pairs if pair.rgb.size_wh != pair.thermal.size_wh), None)
        if settings.method == "none" and unequal:
            sizes = "{}x{} and {}x{}".format(*unequal.rgb.size_wh, *unequal.thermal.size_wh)
            raise InputError(
                f"register.method is none, but the frames of pair '{unequal.id}' are {sizes}.",
                "Aligned frames have one size. Leave the method at auto, or give register.homography.",
            )
        if not (unequal or settings.ways or settings.rigs):
            home = spec.data.root or (spec.data.rgb and spec.data.rgb.parent)
            written = export.exported_rigs([home] if home else [])
            known = dataset.aligned or all(pair.id in written for pair in pairs)
            if known or settings.method == "none":
                return cls(spec, dataset, {DEFAULT: Task(pairs)}, "layout" if known else "none")
        groups = rig_groups(pairs, settings)
        return cls(spec, dataset, {name: Task.of(name, group, settings) for name, group in groups.items()})

    def key(self) -> tuple[dict[str, Any], dict[str, str]]:
        # Files count by what they hold, and not by where they lie.
        settings = self.spec.register.plain(
            include={"method", "refine", "radial", "size_wh", "per_sequence", "breaks"}
        )
        inputs = {
            "images": images_fingerprint(self.dataset.pairs),
            "sequences": fingerprint([self.aligned or [pair.sequence for pair in self.dataset.pairs]]),
            "given transform or calibration": fingerprint([task.known() for task in self.tasks.values()]),
        }
        return {"register": settings}, inputs

    def build(self, folder: Path) -> dict[str, Any]:
        outcomes = self._outcomes()
        rows = {}
        for number, (name, outcome) in enumerate(outcomes.items(), 1):
            slug = re.sub(r"[^\w-]+", "_", name, flags=re.ASCII)[:60]
            place = folder / f"{number}-{slug}" if len(outcomes) > 1 else folder
            key = f"register.rigs.{name}.points_file" if len(outcomes) > 1 else "register.points_file"
            files = _draw(self.tasks[name].pairs, outcome, key, place)
            rows[name] = _summary(self.tasks[name].pairs, outcome)
            rows[name]["files"] = [path.relative_to(folder).as_posix() for path in files]
        if all(row["reliable"] for row in rows.values()):
            write_json(
                folder / RIGS, {name: each.rig and each.rig.to_dict() for name, each in outcomes.items()}
            )
        return {"rigs": rows}

    def _outcomes(self) -> dict[str, Outcome]:
        if self.aligned:
            return {DEFAULT: untouched(self.aligned)}
        pairs, settings = self.dataset.pairs, self.spec.register
        if len(self.tasks) > 1 and not (
            settings.breaks or settings.per_sequence or settings.ways or settings.rigs
        ):
            # Aligned sets are often cropped to many sizes, with too few pairs of each to tell alone.
            equal = all(pair.rgb.size_wh == pair.thermal.size_wh for pair in pairs)
            if (
                equal
                and (whole := register_rig(Task(pairs), settings)).method == "aligned"
                and not whole.fault
            ):
                self.tasks = {DEFAULT: Task(pairs)}
                return {DEFAULT: whole}
        return {name: register_rig(task, settings) for name, task in self.tasks.items()}


def _summary(pairs: list[Pair], outcome: Outcome) -> dict[str, Any]:
    rig, seen = outcome.rig, outcome.check
    agreeing = seen.offsets[seen.agrees] if seen else []
    return {
        "reliable": outcome.fault is None,
        "reason": outcome.fault,
        "method": outcome.method,
        "pairs": len(pairs),
        "rgb_to_thermal": outcome.rgb_to_thermal,
        "aligned_wh": rig and rig.aligned_size(pairs[0].thermal.size_wh),
        "rig": rig and rig.to_dict(),
        "agreement": seen and seen.agreement,
        "residual_px": float(np.median(np.linalg.norm(agreeing, axis=1))) if len(agreeing) else None,
        "held_out_agreement": outcome.held_out,
        "recording": [stretch.summary() for stretch in outcome.stretches],
        "breaks": outcome.breaks,
        "warnings": outcome.warnings,
    }


def _draw(pairs: list[Pair], outcome: Outcome, key: str, folder: Path) -> list[Path]:
    shown = evenly(pairs, 4)
    frames, files = list(read_pairs(shown)), {}
    if rig := outcome.rig:
        views = [(rig.warp(rgb, "rgb"), rig.warp(thermal, "thermal")) for rgb, thermal in frames]
        views = [view for view in views if view[1].shape == views[0][1].shape]
        for name, draw in (("overlay", alignment.edge_overlay), ("checkerboard", alignment.checkerboard)):
            files[f"{name}.jpg"] = encode(alignment.tiled([draw(*view) for view in views]))
        if outcome.check:
            files["error-map.png"] = encode(alignment.error_map(views[0][1], rig, outcome.check), ".png")
    if outcome.fault or not (rig and rig.passes_through):
        from pipelines.reporting.point_picker import picker_page

        files[PICKER] = picker_page([pair.id for pair in shown], frames, key).encode()
    for name, content in files.items():
        write_bytes(folder / name, content)
    return [folder / name for name in files]


def _refusal(result: dict[str, Any], spec: Spec) -> RgbtError:
    failed = {name: row for name, row in result["rigs"].items() if not row["reliable"]}
    name, row = next(iter(failed.items()))
    several = len(result["rigs"]) > 1
    subject = f"The registration of rig '{name}' ({len(failed)} of {len(result['rigs'])} failed)"
    key = f"register.rigs.{name}" if several else "register"
    remedies = [
        f"Click matching points in {row['files'][-1]} and set {key}.points_file to the file that it saves,"
        f" or give {key}.homography."
    ]
    sequences = {stretch["sequence"] for stretch in row["recording"]}
    if row["breaks"] or len(sequences) > 1:
        breaks = ", ".join(repr(each) for each in [*spec.register.breaks, *row["breaks"]])
        remedies = [f"Set register.breaks to [{breaks}], where it moved."] if row["breaks"] else []
        remedies += ["register.per_sequence: true fits each sequence alone."] * (len(sequences) > 1)
    else:
        remedies.append(
            "Check too that each pair shows one moment, and that neither camera is mirrored or upside down."
            " If the data is aligned already, set register.method to none."
        )
    cause = f"{subject if several else 'The registration'} is not reliable: {row['reason']}."
    return RgbtError(cause, "\n".join(remedies), result)


def _registered(spec: Spec) -> tuple[Dataset, dict[str, Rig], dict[str, Any]]:
    plan = _Plan.of(spec, check.load_dataset(spec))
    names = {pair.id: name for name, task in plan.tasks.items() for pair in task.pairs}
    folder = spec.workspace / "register"
    with locked(folder):
        stored = Artifact(folder).ensure(*plan.key(), plan.build)
        rows = {
            name: row | {"files": [str(folder / file) for file in row["files"]]}
            for name, row in stored["rigs"].items()
        }
        # The rig that failed, or else the one with most pairs, speaks for the data.
        leading = max(rows.values(), key=lambda row: (not row["reliable"], row["pairs"]))
        warnings = [
            f"{name}: {text}" if len(rows) > 1 else text for name in rows for text in rows[name]["warnings"]
        ]
        result = (
            leading
            | stored
            | {"rigs": rows, "pairs": len(names), "folder": str(folder), "warnings": warnings}
        )
        if not result["reliable"]:
            raise _refusal(result, spec)
        rigs = {name: Rig.from_dict(values) for name, values in read_json(folder / RIGS).items()}
        drawn_on = _drawn_on(spec) if plan.dataset.label_frame == "aligned" and not plan.aligned else {}
    for text in warnings:
        progress.warn(text)
    rig_names = [names[pair.id] if len(rigs) > 1 else next(iter(rigs)) for pair in plan.dataset.pairs]
    dataset, counts = carry(plan.dataset, rigs, rig_names, drawn_on)
    return dataset, rigs, result | {"boxes": counts}


def _drawn_on(spec: Spec) -> dict[str, Rig]:
    """The rigs of the frames that were labelled: recorded beside the labels, or else by the last `--out`."""
    labels = spec.data.annotations
    beside = [labels, *labels.parents[:2]] if labels else []
    return export.exported_rigs([*beside, spec.workspace / "register"])


def load_aligned(spec: Spec) -> tuple[Dataset, dict[str, Rig]]:
    """The data with boxes in the aligned frame, and by each pair's `rig` what warps its raw frames."""
    return _registered(spec)[:2]


def register(spec: Spec, out: str | Path | None = None, every: int = 1) -> dict[str, Any]:
    """Register the cameras. With `out`, also write every `every`th aligned pair there."""
    if every < 1 or (every > 1 and out is None):
        raise InputError(
            "--every chooses the frames that --out writes.", "Give --out DIR and a number from 1."
        )
    if out is not None:
        out = Path(out).resolve()
        for source in filter(None, (spec.data.root, spec.data.rgb, spec.data.thermal)):
            if out.is_relative_to(source):
                raise InputError(f"{out} is inside the data at {source}.", "Give --out a folder outside it.")
    dataset, rigs, result = _registered(spec)
    if out is None:
        return result
    pairs = dataset.pairs[::every]
    record = export.write_aligned(replace(dataset, pairs=pairs), rigs, out)
    with locked(spec.workspace / "register"):
        write_json(spec.workspace / "register" / export.RECORD, record)
    return result | {"out": str(out), "written": len(pairs)}


def staleness(spec: Spec) -> str | None:
    """Why the fit would be redone, or None."""
    artifact = Artifact(spec.workspace / "register")
    if artifact.manifest() is None:
        return "not made yet"
    if reason := check.staleness(spec):
        return f"the data must be checked first ({reason})"
    reason = artifact.stale(*_Plan.of(spec, check.load_dataset(spec)).key())
    return reason or (None if (artifact.folder / RIGS).is_file() else "the fit is not reliable")
