"""The spec's `register` section."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from pipelines.spec.base import Section, Side, SpecPath

Row = tuple[float, float, float]
Matrix = tuple[Row, Row, Row]
PointPair = Annotated[
    tuple[float, float, float, float],
    BeforeValidator(lambda pair: [*pair[0], *pair[1]] if _is_two_points(pair) else pair),
]


def _is_two_points(pair: Any) -> bool:
    return (
        isinstance(pair, list | tuple) and len(pair) == 2 and all(isinstance(p, list | tuple) for p in pair)
    )


class GivenTransform(Section):
    homography: Matrix | None = Field(
        None, description="A known 3x3 matrix from RGB pixels to thermal pixels, used in place of a fit."
    )
    points: Annotated[list[PointPair], Field(min_length=4, max_length=10000)] | None = Field(
        None, description="Four or more matching points, each `[rgb_x, rgb_y, thermal_x, thermal_y]`."
    )
    points_file: SpecPath | None = Field(None, description="The file that the point-picking page saved.")

    @model_validator(mode="after")
    def _one_way(self) -> GivenTransform:
        if len(self.ways) > 1:
            raise ValueError(f"give only one of {' and '.join(self.ways)}")
        return self

    @property
    def ways(self) -> list[str]:
        return [name for name in GivenTransform.model_fields if getattr(self, name) is not None]


class Calibration(Section):
    file: SpecPath | None = Field(None, description="An OpenCV or ROS calibration file: YAML, XML or JSON.")
    camera_matrix: Matrix | None = Field(None, description="OpenCV's 3x3 camera matrix, in place of `file`.")
    dist_coeffs: list[float] | None = Field(None, description="OpenCV's k1, k2, p1, p2[, k3[, k4, k5, k6]].")

    @model_validator(mode="after")
    def _complete(self) -> Calibration:
        if not (self.file is None) == (self.camera_matrix is not None) == (self.dist_coeffs is not None):
            raise ValueError("give either file, or both camera_matrix and dist_coeffs")
        return self


class RegisterSpec(GivenTransform):
    method: Literal["auto", "orb", "none"] = Field(
        "auto", description="`auto`; `orb`, the paper's recipe; or `none` for data that is aligned already."
    )
    refine: bool = Field(False, description="Improve a given homography or points from the pictures.")
    radial: bool = Field(True, description="Estimate radial distortion, and keep it if held-out pairs gain.")
    rgb_calibration: Calibration | None = Field(None, description="The RGB camera's known lens.")
    thermal_calibration: Calibration | None = Field(None, description="The thermal camera's known lens.")
    size_wh: tuple[Side, Side] | None = Field(
        None, description="The aligned frame's size; the paper's is [500, 425]. Default: the shared view's."
    )
    per_sequence: bool = Field(False, description="Fit one transform to each sequence.")
    follow_moves: bool = Field(
        True, description="Start a new transform where the rig is found to have moved; if false, stop."
    )
    breaks: list[str] = Field([], description="Pair ids at which the rig moved, and a new transform starts.")
    rigs: dict[str, GivenTransform] = Field(
        {}, description="With several transforms: a `homography`, `points` or `points_file` by rig name."
    )

    @model_validator(mode="after")
    def _none_means_none(self) -> RegisterSpec:
        if self.method == "none" and (self.ways or self.rigs):
            raise ValueError(
                "method 'none' says that the data is aligned, so it takes no homography or points"
            )
        return self
