"""Which pairs share a transform."""

from collections import defaultdict

from pipelines.data.records import Pair
from pipelines.errors import InputError
from pipelines.spec.register import RegisterSpec

DEFAULT = "default"
MAX_RIGS = 1000


def name_after(pair_id: str) -> str:
    """The name of the rig that starts at a pair."""
    return f"from-{pair_id}"


def rig_groups(pairs: list[Pair], settings: RegisterSpec) -> dict[str, list[Pair]]:
    """Pairs by rig name. Frames of another size always need their own transform."""
    breaks = set(settings.breaks)
    if unknown := sorted(breaks - {pair.id for pair in pairs}):
        raise InputError(
            f"register.breaks: there is no pair '{unknown[0]}'.", f"Pair ids look like '{pairs[0].id}'."
        )
    if settings.per_sequence and not any(pair.sequence for pair in pairs):
        raise InputError(
            "register.per_sequence is set, but the data names no sequences.",
            "Put each recording in its own subfolder, or list where each starts in register.breaks.",
        )
    parts: dict[str, dict[str, list[Pair]]] = defaultdict(lambda: defaultdict(list))
    since: dict[str, str] = {}
    for pair in pairs:
        sequence = (pair.sequence or "") if settings.per_sequence else ""
        if pair.id in breaks:
            since[sequence] = name_after(pair.id)
        sizes = "{}x{}+{}x{}".format(*pair.rgb.size_wh, *pair.thermal.size_wh)
        parts[since.get(sequence, sequence)][sizes].append(pair)
    groups = {
        (name or DEFAULT) if len(by_size) == 1 else f"{name}-{sizes}".lstrip("-"): members
        for name, by_size in parts.items()
        for sizes, members in by_size.items()
    }
    if len(groups) > MAX_RIGS:
        raise InputError(
            f"The data needs {len(groups)} transforms, and the limit is {MAX_RIGS}.",
            "Frames from one rig have one size. If they are aligned already, set register.method to none.",
        )
    if unknown := sorted(settings.rigs.keys() - groups.keys()):
        raise InputError(
            f"register.rigs: there is no rig '{unknown[0]}'.",
            f"The rigs are {', '.join(list(groups)[:20])}; `breaks` and `per_sequence` make more.",
        )
    return groups
