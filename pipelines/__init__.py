"""RGB + thermal object detection, from a camera pair to a deployed detector."""

from collections.abc import Callable
from functools import wraps
from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Loaded on first use, so that importing the package costs nothing.
_HOMES = {
    "Predictor": "inference.predictor",
    "Detections": "portable.boxes",
    "RgbtError": "errors",
    "InputError": "errors",
    "Spec": "spec",
    "load_spec": "spec",
    "check": "stages.check",
    "register": "stages.register",
    "split": "stages.split",
    "train": "stages.train",
    "evaluate": "stages.evaluate",
    "compare": "stages.compare",
    "bench": "stages.bench",
    "visualize": "stages.visualize",
    "export": "stages.export",
    "predict": "stages.predict",
    "reproduce": "stages.reproduce",
    "run": "stages.run",
    "status": "stages.status",
}
__all__ = list(_HOMES)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    found = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    globals()[name] = _taking_paths(found) if _HOMES[name].startswith("stages.") else found
    return globals()[name]


def _taking_paths(stage: Callable[..., Any]) -> Callable[..., Any]:
    """Lets a spec's file stand in for the spec."""
    from pipelines.spec import Spec, load_spec

    @wraps(stage)
    def call(spec: Any, *arguments: Any, **options: Any) -> Any:
        return stage(spec if isinstance(spec, Spec) else load_spec(spec), *arguments, **options)

    return call
