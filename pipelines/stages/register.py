"""The register stage: find how the cameras line up, and carry the labels into the frame that they share."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pipelines import progress
from pipelines.data.records import Dataset, images_fingerprint
from pipelines.errors import InputError, RgbtError
from pipelines.files import fingerprint, read_json, to_json, write_json
from pipelines.portable.rig import Rig
from pipelines.registration import export
from pipelines.registration.fitting import Task, untouched
from pipelines.registration.groups import DEFAULT, rig_groups
from pipelines.registration.labels import carry
from pipelines.registration.survey import register_all
from pipelines.reporting.rig_report import spec_key, write_reports
from pipelines.spec import Spec
from pipelines.stages import check
from pipelines.workspace import Artifact, locked

RIGS = "rigs.json"
MEMBERS = "rig-of-each-pair.json"


@dataclass
class _Plan:
    """What the fit depends on, which leaves out the labels. `aligned` says why no fit is needed."""

    spec: Spec
    dataset: Dataset
    tasks: dict[str, Task]
    aligned: str | None = None

    @classmethod
    def of(cls, spec: Spec, dataset: Dataset) -> _Plan:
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
            include={"method", "refine", "radial", "size_wh", "per_sequence", "follow_moves", "breaks"}
        )
        inputs = {
            "images": images_fingerprint(self.dataset.pairs),
            "sequences": fingerprint([self.aligned or [pair.sequence for pair in self.dataset.pairs]]),
            "given transform or calibration": fingerprint([task.known() for task in self.tasks.values()]),
        }
        return {"register": settings}, inputs

    def build(self, folder: Path) -> dict[str, Any]:
        if self.aligned:
            outcomes = {DEFAULT: untouched(self.dataset.pairs, self.aligned)}
        else:
            outcomes = register_all(self.tasks, self.spec.register)
        if not any(outcome.fault for outcome in outcomes.values()):
            write_json(
                folder / RIGS, {name: each.rig and each.rig.to_dict() for name, each in outcomes.items()}
            )
            members = {pair.id: name for name, each in outcomes.items() for pair in each.pairs}
            write_json(folder / MEMBERS, members, indent=False)
        return {"rigs": write_reports(outcomes, folder)}


def _refusal(result: dict[str, Any], spec: Spec) -> RgbtError:
    rows = result["rigs"]
    failed = [name for name, row in rows.items() if not row["reliable"]]
    row, key = rows[failed[0]], spec_key(failed[0], rows)
    if row["breaks"]:
        breaks = to_json([*spec.register.breaks, *row["breaks"]]).decode()
        remedies = [f"Set register.breaks to {breaks}, to give each part its own transform."]
    else:
        remedies = [
            f"Click matching points in {row['files'][-1]} and set {key}.points_file to the saved file,"
            f" or give {key}.homography.",
            "Check too that the two frames of each pair show one moment.",
        ]
        if row["equal_sizes"]:
            remedies.append("If the data is aligned already, set register.method to none.")
    if spec.register.method == "orb":
        remedies.insert(0, "ORB seldom matches RGB with thermal: try --method auto.")
    if row["sequences"] > 1:
        remedies.append("If the rig moved between sequences, set register.per_sequence to true.")
    which = f" of rig '{failed[0]}' ({len(failed)} of {len(rows)} failed)" if len(rows) > 1 else ""
    return RgbtError(
        f"The registration{which} is not reliable: {row['reason']}.", "\n".join(remedies), result
    )


def _result(stored: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The rig that failed, or else the one with most pairs, speaks for the data; `rigs` has them all."""
    rows = stored["rigs"]
    for row in rows.values():
        row["files"] = [str(folder / file) for file in row["files"]]
    leading = max(rows.values(), key=lambda row: (not row["reliable"], row["pairs"]))
    gathered = {
        key: [each for row in rows.values() for each in row[key]] for key in ("warnings", "breaks", "files")
    }
    return (
        leading
        | stored
        | gathered
        | {"pairs": sum(row["pairs"] for row in rows.values()), "folder": str(folder)}
    )


def _registered(spec: Spec) -> tuple[Dataset, dict[str, Rig], dict[str, Any]]:
    plan = _Plan.of(spec, check.load_dataset(spec))
    folder = spec.workspace / "register"
    with locked(folder):
        result = _result(Artifact(folder).ensure(*plan.key(), plan.build), folder)
        if not result["reliable"]:
            raise _refusal(result, spec)
        rigs = {name: Rig.from_dict(values) for name, values in read_json(folder / RIGS).items()}
        drawn_on = _drawn_on(spec) if plan.dataset.label_frame == "aligned" and not plan.aligned else {}
        dataset, counts = carry(plan.dataset, rigs, read_json(folder / MEMBERS), drawn_on)
    if spec.register.size_wh and any(rig.passes_through for rig in rigs.values()):
        result["warnings"].append("register.size_wh is not applied to data that is aligned already.")
    for text in result["warnings"]:
        progress.warn(text)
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
    dataset, rigs, result = _registered(spec)
    if out is None:
        return result
    out = Path(out).resolve()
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
