"""The spec's `bench` section."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from pipelines.spec.base import Section


def _destination(host: str) -> str:
    """ssh reads a leading dash as an option, and hands host names to a shell in `ProxyCommand`."""
    if not host or host[0] == "-" or not all(c.isalnum() or c in "._-@:/%[]" for c in host):
        raise ValueError(f"'{host}' is not an ssh destination; write HOST, USER@HOST or ssh://USER@HOST:PORT")
    return host


class BenchSpec(Section):
    hosts: dict[Literal["tx2", "xavier", "orin"], Annotated[str, AfterValidator(_destination)]] = Field(
        {}, description="The ssh destination of each board: tx2, xavier or orin."
    )
    precision: Literal["fp16", "fp32"] = Field("fp16", description="What TensorRT builds for on a board.")
    seconds: float = Field(3, ge=0, le=3600, description="The least time spent on each row, after warm-up.")
    rounds: int = Field(20, ge=1, le=100_000, description="The least number of timed frames for each row.")
    pairs: int = Field(16, ge=1, le=256, description="How many real pairs are timed, in rotation.")
