"""The spec's `bench` section."""

from pydantic import Field

from pipelines.spec.base import Section


class BenchSpec(Section):
    hosts: dict[str, str] = Field({}, description="The ssh destination of each board, by device name.")
