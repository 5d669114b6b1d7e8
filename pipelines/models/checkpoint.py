"""A run's weights on disk, as safetensors: loading them cannot run code."""

from collections.abc import Mapping
from pathlib import Path

import safetensors.torch
from torch import Tensor

from pipelines.errors import InputError
from pipelines.files import write_bytes
from pipelines.models.detector import Detector
from pipelines.runs import Run


def save_weights(weights: Mapping[str, Tensor], path: Path) -> None:
    write_bytes(path, safetensors.torch.save({key: each.cpu().contiguous() for key, each in weights.items()}))


def read_weights(path: Path) -> dict[str, Tensor]:
    try:
        return safetensors.torch.load_file(path)
    except (safetensors.SafetensorError, OSError) as error:
        raise InputError(
            f"{path}: the weights are missing or damaged ({error}).",
            "Restore the file, or delete it and run the same `rgbt train` again.",
        ) from None


def load_detector(run: Run, checkpoint: str = "best") -> Detector:
    detector = Detector(run.spec.model, len(run.card.classes))
    detector.load_state_dict(read_weights(run.weights(checkpoint)))
    return detector.eval()
