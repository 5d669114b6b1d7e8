"""YOLO text: `class x-centre y-centre width height` as shares of the image, and its files of names."""

import re
from pathlib import Path

from pipelines.data.formats import Box, tidy
from pipelines.errors import InputError
from pipelines.files import read_text
from pipelines.spec.yaml_text import MAX_MIB, read_yaml

NAME_FILES = ("classes.txt", "classes.names", "obj.names", "data.yaml", "data.yml", "dataset.yaml")
_NUMBERED = re.compile(r"([0-9]{1,9})\s*[\s:,]\s*(\S.*)")
_CLASS_NUMBER = re.compile(r"[-+.0-9eE]*[0-9]")
_MOST = 1.5  # Boxes may overhang a little; more than this means pixels or percent.


def yolo_box(cells: list[str], place: str, names: dict[int, str]) -> Box:
    """A polygon or a rotated box gives the upright box around it."""
    if len(cells) < 5 or len(cells) % 2 == 0:
        raise ValueError(f"has {len(cells)} values, not class, x, y, width and height")
    values = list(map(float, cells[1:]))
    if max(values) > _MOST:
        raise ValueError(f"{max(values):g} is not a share of the image; YOLO values run from 0 to 1")
    name = _class_name(cells[0], names)
    if len(values) > 4:
        return Box(name, min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2]), place)
    x, y, width, height = values
    return Box(name, x - width / 2, y - height / 2, x + width / 2, y + height / 2, place)


def _class_name(cell: str, names: dict[int, str]) -> str:
    if not _CLASS_NUMBER.fullmatch(cell):
        return cell
    number = float(cell)
    if number < 0 or not number.is_integer():
        raise ValueError(f"{cell} is not a class number")
    if names and number not in names:
        raise ValueError(f"class {cell} has no name; the class file names {len(names)}")
    return names.get(int(number), str(int(number)))


def read_names(path: Path) -> dict[int, str]:
    """From a name a line (each may follow its number), or from the `names` of a YAML file."""
    if path.suffix.lower() in (".yaml", ".yml"):
        return _yaml_names(path)
    lines = [tidy(line) for line in read_text(path, MAX_MIB).splitlines() if line.strip()]
    numbered = list(filter(None, map(_NUMBERED.fullmatch, lines)))
    if len(numbered) < len(lines):
        return dict(enumerate(lines))
    names = {int(match[1]): match[2] for match in numbered}
    if len(names) < len(lines):
        raise InputError(f"{path}: a class number is repeated.", "Give each number one name.")
    return dict(sorted(names.items()))


def _yaml_names(path: Path) -> dict[int, str]:
    document = read_yaml(path)
    names = document.get("names", {}) if isinstance(document, dict) else {}
    names = dict(enumerate(names)) if isinstance(names, list) else names
    if not isinstance(names, dict) or not all(
        re.fullmatch("[0-9]{1,9}", str(key)) and isinstance(name, str | int) for key, name in names.items()
    ):
        raise InputError(f"{path}: `names` is not a list of names.", "Write names: [person, car].")
    return dict(sorted((int(key), tidy(str(name))) for key, name in names.items()))
