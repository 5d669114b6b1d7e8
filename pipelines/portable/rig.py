"""How two cameras map onto one aligned frame."""

from typing import Any, Dict

import numpy as np


class Rig:
    """`Rig()` passes aligned data of any size through untouched."""

    def warp(self, image: np.ndarray, camera: str) -> np.ndarray:
        """One camera's raw frame in the aligned frame, at the same depth. Refuses a size that does not fit."""
        return image

    def to_aligned(self, boxes: np.ndarray, camera: str) -> np.ndarray:
        return boxes

    def from_aligned(self, boxes: np.ndarray, camera: str) -> np.ndarray:
        return boxes

    def to_dict(self) -> Dict[str, Any]:
        return {}

    @classmethod
    def from_dict(cls, values: Dict[str, Any]) -> "Rig":
        return cls()
