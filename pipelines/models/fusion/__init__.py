"""Fusion operators. To add one, write its file and give it a line here; the tests pick it up."""

from pipelines.models.fusion import arithmetic, bgf, concat, failover, mfb, mid, single
from pipelines.models.fusion.base import Operator

OPERATORS: dict[str, type[Operator]] = {
    "rgb": single.RgbOnly,
    "thermal": single.ThermalOnly,
    "add": arithmetic.Add,
    "mul": arithmetic.Multiply,
    "mfb": mfb.FactorisedBilinear,
    "bgf": bgf.BilateralGuided,
    "concat": concat.Concatenate,
    "failover": failover.Failover,
    "mid": mid.MidFusion,
}
