"""What travels with a network's weights."""

from typing import Any, Dict, List, NamedTuple, Optional, Tuple

import numpy as np

from ..errors import InputError
from .boxes import Detections
from .postprocess import MAX_DETECTIONS, MIN_SCORE, NMS_IOU, postprocess
from .preprocess import fitted, letterbox, padded, shifted
from .realignment import Realignment
from .rig import Rig
from .thermal import ThermalMapping


class Prepared(NamedTuple):
    """One pair at the network's size, and the size of the aligned frame that it came from."""

    rgb: np.ndarray
    thermal: np.ndarray
    frame_wh: Tuple[int, int]


class ModelCard(NamedTuple):
    """`cameras` are those the network reads; `optional_cameras` are those it was trained to do without.

    Where the cameras disagree, boxes follow `anchor`.
    """

    classes: List[str]
    input_wh: Tuple[int, int]
    strides: List[int]
    cameras: List[str]
    optional_cameras: List[str]
    thermal_mapping: ThermalMapping
    min_score: float = MIN_SCORE
    nms_iou: float = NMS_IOU
    max_detections: int = MAX_DETECTIONS
    anchor: str = "rgb"
    realignment: Optional[Realignment] = None

    def to_dict(self) -> Dict[str, Any]:
        realignment = self.realignment and self.realignment._asdict()
        return dict(self._asdict(), thermal_mapping=self.thermal_mapping.to_dict(), realignment=realignment)

    @classmethod
    def from_dict(cls, values: Dict[str, Any]) -> "ModelCard":
        card = cls(**values)
        return card._replace(
            input_wh=(card.input_wh[0], card.input_wh[1]),
            thermal_mapping=ThermalMapping.from_dict(values["thermal_mapping"]),
            realignment=Realignment(**values["realignment"]) if card.realignment else None,
        )

    def align(
        self, rig: Rig, rgb: Optional[np.ndarray], thermal: Optional[np.ndarray]
    ) -> Tuple[np.ndarray, np.ndarray]:
        """Raw frames to aligned uint8 (h, w, 3) and (h, w). One absent camera becomes black."""
        if thermal is not None:
            thermal = rig.warp(self.thermal_mapping(thermal), "thermal")
        if rgb is not None:
            rgb = rig.warp(rgb, "rgb")
            return rgb, np.zeros(rgb.shape[:2], np.uint8) if thermal is None else thermal
        assert thermal is not None
        return np.zeros((*thermal.shape, 3), np.uint8), thermal

    def network_input(self, rgb: np.ndarray, thermal: np.ndarray) -> Tuple[np.ndarray, np.ndarray]:
        """Aligned frames to uint8 (H, W, 3) and (H, W, 1) at the network's size."""
        return letterbox(rgb, self.input_wh), letterbox(thermal, self.input_wh)

    def prepare(
        self, rig: Rig, rgb: Optional[np.ndarray], thermal: Optional[np.ndarray], shift: int = 0
    ) -> Prepared:
        """Raw frames to the network's input. `shift` puts thermal that many aligned pixels to the right."""
        both = rgb is not None and thermal is not None
        rgb, thermal = self.align(rig, rgb, thermal)
        (height, width), (thermal_height, thermal_width) = rgb.shape[:2], thermal.shape[:2]
        if (width, height) != (thermal_width, thermal_height):
            raise InputError(
                f"The RGB frame is {width}x{height} and the thermal frame {thermal_width}x{thermal_height}, "
                "but this model's rig takes aligned pairs of equal size.",
                "Run `rgbt register` on these cameras, and pass its rigs.json with --rigs.",
            )
        rgb, thermal = (fitted(each, self.input_wh) for each in self._parted(rgb, thermal, shift, 0))
        if self.realignment and both:
            right, down = self.realignment.slip(rgb, thermal)
            rgb, thermal = self._parted(rgb, thermal, -right, -down)
        return Prepared(padded(rgb, self.input_wh), padded(thermal, self.input_wh), (width, height))

    def _parted(
        self, rgb: np.ndarray, thermal: np.ndarray, right: int, down: int
    ) -> Tuple[np.ndarray, np.ndarray]:
        """Put thermal further right and down from RGB, by moving the camera that is not the anchor."""
        if self.anchor == "thermal":
            return shifted(rgb, -right, -down), thermal
        return rgb, shifted(thermal, right, down)

    def works_without(self, camera: str) -> bool:
        return camera not in self.cameras or (camera in self.optional_cameras and len(self.cameras) > 1)

    def detections(self, boxes: np.ndarray, scores: np.ndarray, frame_wh: Tuple[int, int]) -> Detections:
        """One frame's network output to detections in the aligned frame."""
        width, height = self.input_wh
        sizes = [-(-width // stride) * -(-height // stride) for stride in self.strides]
        limits = self.min_score, self.nms_iou, self.max_detections
        return postprocess(boxes, scores, sizes, frame_wh, self.input_wh, *limits)
