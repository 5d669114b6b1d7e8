"""KAIST's bbGt text: `label x y w h occlusion xv yv wv hv ignore angle`, in pixels."""

from pipelines.data.formats import Box

IGNORED_CLASSES = ("people", "person?", "person?a", "cyclist")


def is_kaist(text: str) -> bool:
    first = text.lstrip().partition("\n")[0]
    return first.startswith("%") or (len(first.split()) == 12 and first[0].isalpha())


def kaist_box(cells: list[str], place: str) -> Box:
    if len(cells) < 5:
        raise ValueError("expected a label, x, y, width and height")
    x, y, width, height, *rest = map(float, cells[1:])
    occlusion = int(rest[0]) if rest and rest[0] in (1, 2) else 0
    return Box(cells[0], x, y, x + width, y + height, place, len(rest) > 5 and rest[5] != 0, occlusion)
