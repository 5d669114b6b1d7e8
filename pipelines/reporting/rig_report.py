"""What `register` says and shows about each rig."""

import re
from collections.abc import Sized
from pathlib import Path
from typing import Any

import numpy as np

from pipelines.data.images import read_pairs
from pipelines.data.sampling import evenly
from pipelines.files import write_bytes
from pipelines.registration.fitting import Outcome
from pipelines.reporting import alignment
from pipelines.reporting.drawing import encode, tiled


def spec_key(name: str, rigs: Sized) -> str:
    """Where in the spec a transform for this rig goes."""
    return f"register.rigs.{name}" if len(rigs) > 1 else "register"


def write_reports(outcomes: dict[str, Outcome], folder: Path) -> dict[str, dict[str, Any]]:
    """Draw each rig's pictures, and return its summary, whose `files` are relative to `folder`."""
    rows = {}
    for number, (name, outcome) in enumerate(outcomes.items(), 1):
        slug = re.sub(r"[^\w-]+", "_", name, flags=re.ASCII)[:60]
        place = f"{number}-{slug}/" if len(outcomes) > 1 else ""
        files = _pictures(outcome, f"{spec_key(name, outcomes)}.points_file")
        for file, content in files.items():
            write_bytes(folder / place / file, content)
        rows[name] = _summary(outcome) | {"files": [place + file for file in files]}
    return rows


def _summary(outcome: Outcome) -> dict[str, Any]:
    rig, check, first = outcome.rig, outcome.check, outcome.pairs[0]
    agreeing = check.offsets[check.agrees] if check else np.zeros((0, 2))
    return {
        "reliable": outcome.fault is None,
        "confirmed": bool(check and not check.fault),
        "reason": outcome.fault,
        "method": outcome.method,
        "pairs": len(outcome.pairs),
        "sequences": len({pair.sequence for pair in outcome.pairs}),
        "equal_sizes": first.rgb.size_wh == first.thermal.size_wh,
        "rgb_to_thermal": outcome.rgb_to_thermal,
        "aligned_wh": rig and rig.aligned_size(first.thermal.size_wh),
        "rig": rig and rig.to_dict(),
        "agreement": check and check.agreement,
        "residual_px": float(np.median(np.hypot(*agreeing.T))) if len(agreeing) else None,
        "held_out_agreement": outcome.held_out,
        "recording": [stretch.summary() for stretch in outcome.stretches],
        "breaks": outcome.breaks,
        "warnings": outcome.warnings,
    }


def _pictures(outcome: Outcome, key: str) -> dict[str, bytes]:
    shown = evenly(outcome.pairs, 4)
    frames, files = list(read_pairs(shown)), {}
    if rig := outcome.rig:
        views = [(rig.warp(rgb, "rgb"), rig.warp(thermal, "thermal")) for rgb, thermal in frames]
        views = [view for view in views if view[1].shape == views[0][1].shape]
        columns = 2 if len(views) == 4 else len(views)
        for name, draw in (("overlay", alignment.edge_overlay), ("checkerboard", alignment.checkerboard)):
            files[f"{name}.jpg"] = encode(tiled([draw(*view) for view in views], columns))
        if outcome.check:
            files["error-map.png"] = encode(alignment.error_map(views[0][1], rig, outcome.check), ".png")
    if outcome.fault or not (rig and rig.passes_through):
        from pipelines.reporting.point_picker import picker_page

        files["pick-points.html"] = picker_page([pair.id for pair in shown], frames, key).encode()
    return files
