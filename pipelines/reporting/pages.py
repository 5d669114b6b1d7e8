"""Self-contained HTML pages from templates. Every value is escaped."""

from base64 import b64encode
from typing import Any

import jinja2
import yaml

from pipelines.reporting.tables import percent


def render(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pipelines.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": lambda share: percent(share) or "-", "yaml": _yaml}
    return environment.get_template(template).render(values)


def embedded(content: bytes, kind: str = "image/jpeg") -> str:
    return f"data:{kind};base64,{b64encode(content).decode()}"


def _yaml(values: Any) -> str:
    return yaml.safe_dump(values, sort_keys=False, allow_unicode=True)
