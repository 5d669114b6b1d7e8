"""The one spec that every stage reads. Flags beat YAML, which beats the preset."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import Field, PrivateAttr, ValidationError, model_validator

from pipelines.errors import InputError
from pipelines.spec.base import Section, SpecPath
from pipelines.spec.bench import BenchSpec
from pipelines.spec.data import DataSpec
from pipelines.spec.model import ModelSpec
from pipelines.spec.register import RegisterSpec
from pipelines.spec.split import SplitSpec
from pipelines.spec.train import TrainSpec
from pipelines.spec.yaml_text import read_yaml

PRESETS = Path(__file__).parent.parent / "presets"
PRESET_SECTIONS = ("model", "train")
# Every pydantic class inherits ABCMeta.register, which the spec's own key hides harmlessly.
warnings.filterwarnings("ignore", 'Field name "register"')


class Spec(Section):
    workspace: SpecPath = Field(Path("workspace"), validate_default=True, description="Where artifacts go.")
    data: DataSpec = DataSpec()
    register: RegisterSpec = Field(default_factory=RegisterSpec)  # type: ignore[assignment]
    split: SplitSpec = SplitSpec()
    preset: str = Field("default", description="default, paper, small or demo; sets `model` and `train`.")
    model: ModelSpec = ModelSpec()
    train: TrainSpec = TrainSpec()
    bench: BenchSpec = BenchSpec()
    # What the YAML and the flags set. The values cannot tell: a choice may equal the preset's.
    _given: dict[str, Any] = PrivateAttr(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _over_preset(cls, values: Any) -> Any:
        name = values.get("preset", "default")
        known = sorted(path.stem for path in PRESETS.glob("*.yaml"))
        if name not in known:
            raise ValueError(f"unknown preset '{name}'; choose one of {', '.join(known)}")
        return _merged(read_yaml(PRESETS / f"{name}.yaml"), values)

    def changed(self, overrides: Mapping[str, Any]) -> Spec:
        """A copy with dotted keys set. A new `preset` applies to what this spec left to its preset."""
        values, preset = self.plain(), Spec(preset=self.preset).plain()
        for section in PRESET_SECTIONS:
            values[section] = _chosen(values[section], preset[section], self._given.get(section, {}))
        return build_spec(values, overrides)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Spec) and self.plain() == other.plain()


def _chosen(values: dict[str, Any], preset: dict[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: _chosen(value, preset[key], given.get(key, {})) if isinstance(value, dict) else value
        for key, value in values.items()
        if key in given or value != preset[key]
    }


def _merged(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(under)
    for key, value in over.items():
        both = isinstance(value, Mapping) and isinstance(under.get(key), Mapping)
        merged[key] = _merged(under[key], value) if both else value
    return merged


def build_spec(
    values: Mapping[str, Any], overrides: Mapping[str, Any] | None = None, origin: Path | None = None
) -> Spec:
    """Validate nested `values` under dotted `overrides`. Paths are relative to the file `origin`."""
    # A heading with nothing under it is an empty section.
    values = {
        key: value for key, value in values.items() if value is not None or key not in Spec.model_fields
    }
    for dotted, value in (overrides or {}).items():
        for key in reversed(dotted.split(".")):
            value = {key: value}
        values = _merged(values, value)
    try:
        spec = Spec.model_validate(values, context={"base": origin.parent if origin else Path()})
    except ValidationError as error:
        faults = [
            ": ".join(filter(None, [".".join(map(str, e["loc"])), e["msg"].removeprefix("Value error, ")]))
            for e in error.errors()[:10]
        ]
        raise InputError(
            f"{origin or 'The settings'}: {'; '.join(faults)}", "docs/spec.md lists every key."
        ) from None
    spec._given = {section: dict(values[section]) for section in PRESET_SECTIONS if section in values}
    return spec


def _read(path: Path) -> dict[str, Any]:
    values = read_yaml(path)
    if not isinstance(values, dict):
        raise InputError(f"{path}: expected keys such as `data:`.", "`rgbt init --data DIR` writes a spec.")
    return values


def load_spec(path: str | Path | None = None, overrides: Mapping[str, Any] | None = None) -> Spec:
    """Read a spec file, or start from nothing, and set dotted keys such as `{"train.epochs": 3}`."""
    if path is None:
        return build_spec({}, overrides)
    return build_spec(_read(Path(path)), overrides, Path(path))


def load_frozen_spec(path: Path) -> Spec:
    """A run's spec. A key that did not exist then takes its own default, and not that of today's preset."""
    defaults = {"model": ModelSpec().plain(), "train": TrainSpec().plain()}
    return build_spec(_merged(defaults, _read(path)), origin=path)
