"""Archives a tiny project in today's formats: `python -m tests.formats.make_fixture`. Run once a version."""

import tarfile
import tempfile
from pathlib import Path

from pipelines import evaluate, export, load_spec, train
from pipelines.data.scene import write_scene
from pipelines.files import write_json
from pipelines.workspace import FORMAT_VERSION

SPEC = """\
data: {root: scene}
preset: demo
model: {backbone: convnext_mini, input_wh: [128, 96], channels: 16, realign: true}
train: {epochs: 40, validations: 1, device: cpu}
"""

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch)
        write_scene(project / "scene", pairs=30)
        (project / "experiment.yaml").write_text(SPEC)
        spec = load_spec(project / "experiment.yaml")
        train(spec)
        write_json(project / "expected.json", {key: evaluate(spec)[key] for key in ("run", "ap", "ap50")})
        export(spec, project / "bundle")
        with tarfile.open(Path(__file__).with_name(f"version-{FORMAT_VERSION}.tar.xz"), "x:xz") as archive:
            archive.add(project, ".")
