"""All stages on a generated street scene."""

from pathlib import Path
from typing import Any

from pipelines import __version__
from pipelines.data.scene import write_scene
from pipelines.spec import Spec
from pipelines.spec.data import DataSpec
from pipelines.spec.register import RegisterSpec
from pipelines.stages.run import run
from pipelines.workspace import Artifact

PAIRS = 240


def ensure_scene(folder: Path, pairs: int = PAIRS) -> Path:
    def build(scratch: Path) -> dict[str, Any]:
        write_scene(scratch, pairs)
        return {}

    Artifact(folder).ensure({"pairs": pairs, "rgbt": __version__}, {}, build)
    return folder


def demo(spec: Spec, pairs: int = PAIRS) -> dict[str, Any]:
    """Takes the workspace, split, model and recipe from `spec`; the `demo` preset needs no download."""
    scene = ensure_scene(spec.workspace / "demo-scene", pairs)
    on_scene = spec.model_copy(update={"data": DataSpec(root=scene), "register": RegisterSpec()})
    return {**run(on_scene), "scene": str(scene)}
