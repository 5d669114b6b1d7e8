"""The one mapping from a thermal camera's counts to 8 bits."""

from typing import Any, Dict, Iterable

import numpy as np


class ThermalMapping:
    """`ThermalMapping()` is for 8-bit cameras, and changes nothing."""

    @classmethod
    def fit(cls, frames: Iterable[np.ndarray]) -> "ThermalMapping":
        return cls()

    def __call__(self, frame: np.ndarray) -> np.ndarray:
        return frame

    def to_dict(self) -> Dict[str, Any]:
        return {}

    @classmethod
    def from_dict(cls, values: Dict[str, Any]) -> "ThermalMapping":
        return cls()
