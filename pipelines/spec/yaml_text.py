"""Reading users' YAML: no code, no repeated keys, no aliases that expand without bound."""

import re
from pathlib import Path
from typing import Any

import yaml

from pipelines.errors import InputError
from pipelines.files import read_text

MAX_MIB = 1
MAX_DEPTH = 32
MAX_ALIASES = 20


class _Loader(yaml.SafeLoader):
    depth = aliases = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.depth += 1
        self.aliases += self.check_event(yaml.AliasEvent)
        if self.depth > MAX_DEPTH or self.aliases > MAX_ALIASES:
            problem = f"past the limit of {MAX_DEPTH} levels of nesting or {MAX_ALIASES} aliases"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=self.get_mark())
        if self.check_event(yaml.AliasEvent):
            target = self.anchors.get(self.peek_event().anchor)
            if target and target.end_mark is None:
                raise yaml.MarkedYAMLError(problem="an alias contains itself", problem_mark=self.get_mark())
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"'{key.value}' is repeated", problem_mark=key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)


class _Dumper(yaml.SafeDumper):
    """Quotes text that either YAML 1.1 or our loader would take for something else."""


# YAML 1.1 reads 010 as 8, 1:30 as 90, `no` as false and 1e-3 as text. Keep only the plain meanings;
# the spec's own types turn the remaining text into what each key needs.
_Loader.yaml_implicit_resolvers = {
    first: [(tag, pattern) for tag, pattern in found if tag.endswith((":null", ":merge"))]
    for first, found in yaml.SafeLoader.yaml_implicit_resolvers.items()
}
for _tag, _pattern, _first in (
    ("bool", "true|True|TRUE|false|False|FALSE", "tTfF"),
    ("int", "[-+]?(0|[1-9][0-9]{0,30})", "-+0123456789"),
    ("float", r"[-+]?(([0-9]+\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+)", "-+.0123456789"),
):
    for _side in (_Loader, _Dumper):
        _side.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"^({_pattern})$"), list(_first))


def parse_yaml(text: str, origin: object) -> Any:
    try:
        return yaml.load("\n".join(line.rstrip() for line in text.split("\n")), _Loader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{origin}, line {mark.line + 1}" if mark else origin
        raise InputError(f"{where}: {getattr(error, 'problem', error)}.", "Correct the YAML.") from None


def to_yaml(value: Any) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False)


def read_yaml(path: Path) -> Any:
    return parse_yaml(read_text(path, MAX_MIB), path)
