"""The paper's own figures, for class car on City Scene at 960x800. They only ever fill its own columns."""

_MODELS: list[tuple[str, bool]] = [("rgb", False), ("thermal", False)] + [
    (fusion, gate) for fusion in ("add", "mul", "mfb", "bgf") for gate in (False, True)
]
# Tables 1 and 2: AP50 of the best of 12 epochs, one seed.
_AP50 = {
    "resnet": (44.1, 72.7, 74.1, 72.1, 75.4, 75.9, 66.2, 75.2, 74.8, 79.8),
    "convnext": (30.1, 68.6, 64.0, 71.6, 67.7, 69.5, 71.9, 71.7, 70.8, 70.1),
}
# Table 3's fps columns, as printed.
_FPS = {
    "RTX 3090": {
        "resnet": (17.46, 17.46, 17.57, 17.34, 17.65, 17.34, 16.54, 16.95, 16.20, 16.05),
        "convnext": (16.18, 16.18, 16.29, 15.53, 15.88, 15.53, 15.51, 14.99, 14.94, 14.43),
    },
    "Xavier": {
        "resnet": (1.29, 1.29, 1.28, 1.28, 1.29, 1.28, 1.22, 1.20, 1.05, 1.14),
        "convnext": (1.12, 1.12, 1.12, 1.11, 1.12, 1.11, 1.06, 1.05, 0.94, 0.93),
    },
    "TX2": {
        "resnet": (0.74, 0.74, 0.74, 0.73, 0.74, 0.73, 0.69, 0.70, 0.56, 0.55),
        "convnext": (0.62, 0.62, 0.62, 0.60, 0.61, 0.61, 0.58, 0.57, 0.49, 0.48),
    },
}
GRIDS: dict[str, list[tuple[str, bool]]] = {
    "table1": [(fusion, gate) for fusion, gate in _MODELS if not gate],
    "table2": _MODELS[2:],
    "table3": _MODELS,
}
"""Each table's (fusion, gate) rows, for each backbone."""


def family(backbone: str) -> str | None:
    """Which of the paper's two backbones this one stands for."""
    return next((name for name in _AP50 if backbone.startswith(name)), None)


def ap50(backbone: str, fusion: str, gate: bool) -> float | None:
    kind = family(backbone)
    return round(_AP50[kind][_MODELS.index((fusion, gate))] / 100, 3) if kind else None


def fps(device: str, backbone: str, fusion: str, gate: bool) -> tuple[float | None, str | None]:
    """The paper's rate and the device that it is for: the same board, or its desktop for any desktop."""
    kind, theirs = family(backbone), {"xavier": "Xavier", "tx2": "TX2", "orin": None}.get(device, "RTX 3090")
    return (_FPS[theirs][kind][_MODELS.index((fusion, gate))], theirs) if kind and theirs else (None, None)
