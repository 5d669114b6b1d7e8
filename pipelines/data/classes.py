"""Choosing, merging and renaming classes, always by name."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from pipelines.data.names import natural
from pipelines.errors import InputError
from pipelines.portable.boxes import ANY_CLASS
from pipelines.spec.data import DataSpec

MAX_CLASSES = 2000


class Classes(NamedTuple):
    """`labels` takes a name in the files to its index in `names`, to ANY_CLASS, or to None if not chosen."""

    names: list[str]
    labels: dict[str, int | None]


def choose_classes(
    declared: Iterable[str], seen: Iterable[str], data: DataSpec, usually_ignored: Collection[str] = ()
) -> Classes:
    """The order is the spec's, else that of the files' own list, else alphabetical."""
    found = list(dict.fromkeys([*declared, *sorted(seen, key=natural)]))
    renamed = {name: data.rename.get(name, name) for name in found}
    if found:
        _require(data.rename, found, "rename", spare_numbers=all(map(str.isdigit, found)))
        _require(data.classes or (), list(renamed.values()), "classes")
        _require(data.ignore, [*found, *renamed.values()], "ignore")
    ignored = {*data.ignore, *(set(usually_ignored) - {*data.rename, *(data.classes or ())})}
    kept = {name: new for name, new in renamed.items() if not ignored & {name, new}}
    index = {name: at for at, name in enumerate(dict.fromkeys(data.classes or kept.values()))}
    if len(index) > MAX_CLASSES:
        raise InputError(
            f"The labels have more than {MAX_CLASSES} classes.", "Choose some with data.classes."
        )
    return Classes(
        list(index), {name: index.get(kept[name]) if name in kept else ANY_CLASS for name in found}
    )


def _require(asked: Iterable[str], known: list[str], key: str, spare_numbers: bool = False) -> None:
    """A number without boxes is still fair to name; any other unknown name is a slip."""
    for name in asked:
        if name not in known and not (spare_numbers and name.isdigit()):
            listed = ", ".join(list(dict.fromkeys(known))[:100])
            raise InputError(f"data.{key}: the labels have no class '{name}'.", f"They have: {listed}.")


def class_notes(classes: Classes) -> list[str]:
    notes = []
    if numbers := [name for name in classes.names if name.isdigit()]:
        notes.append(
            f"The classes {', '.join(numbers[:10])} have no names. Name them in a classes.txt beside the "
            f"labels, one a line, or in the spec: data.rename: {{{numbers[0]}: NAME}}"
        )
    if len({name.casefold() for name in classes.names}) < len(classes.names):
        notes.append("Some class names differ only in case; data.rename merges them.")
    return notes
