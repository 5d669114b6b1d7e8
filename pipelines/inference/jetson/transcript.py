"""What `measure.sh` printed: the board's identity and a `trtexec` log for each network."""

import re
from typing import Any

from pipelines.errors import InputError
from pipelines.inference.jetson.trtexec import read_log

# Model names vary too much to match on; the chip does not.
CHIPS = {"tx2": "tegra186", "xavier": "tegra194", "orin": "tegra234"}
FORMAT_VERSION = "1"
LIMIT_MIB = 64


class Transcript:
    """`origin` is the host or file that messages name."""

    def __init__(self, text: str, origin: str) -> None:
        self.text, self.origin = text, origin
        # What precedes the first section is a login banner. Mail and chat turn spaces into no-break ones.
        _, *parts = re.split(r"^@rgbt (.*)$", text.replace("\xa0", " "), flags=re.MULTILINE)
        self._sections = {
            name.strip(): body.strip() for name, body in zip(parts[::2], parts[1::2], strict=True)
        }
        self._repeated = text.count("@rgbt format") > 1

    def check_whole(self) -> None:
        remedy = "Run the kit again and pass the result.txt that it gives, unchanged."
        if self._sections.get("format") != FORMAT_VERSION:
            raise InputError(f"{self.origin}: not the output of this rgbt's measure.sh.", remedy)
        measured = any(name.startswith("network") for name in self._sections)
        if "end" not in self._sections or (measured and self.precision not in ("fp16", "fp32")):
            raise InputError(f"{self.origin}: cut short, or lines are missing.", remedy)
        if self._repeated:
            raise InputError(f"{self.origin}: holds the output of several measurements.", remedy)

    @property
    def board(self) -> str | None:
        chips = re.findall(r"tegra\d+", self._sections.get("compatible", ""))
        return next((name for name, chip in CHIPS.items() if chip in chips), None)

    @property
    def precision(self) -> str | None:
        return self._sections.get("precision")

    def check_board(self, device: str) -> None:
        if self.board != device:
            model = self._sections.get("model") or "no Jetson"
            other = f"Use --device {self.board}, or measure" if self.board else "Measure"
            raise InputError(
                f"{self.origin}: reports {model} ({self.board or 'unsupported'}), which is no {device}.",
                f"{other} on the right board.",
            )
        if not self._sections.get("trtexec"):
            raise InputError(
                f"{self.origin}: the board has no /usr/src/tensorrt/bin/trtexec.",
                "Install it there (sudo apt-get install tensorrt), or set RGBT_TRTEXEC there.",
            )

    def hardware(self) -> dict[str, Any]:
        # Without root, error lines may come before and after the mode's number.
        mode = re.search(r"NV Power Mode: *(\S.*)(?:\n(\d{1,3})\b)?", self._sections.get("power", ""))
        model, power = self._sections.get("model") or self.board, mode[1].strip() if mode else None
        return {
            "name": f"{model}, power mode {power or 'unknown'}",
            "board": self.board,
            "model": model,
            "power_mode": power,
            "power_mode_id": int(mode[2]) if mode and mode[2] else None,
            "versions": {"l4t": self._sections.get("release", "").removeprefix("# ").split("\n")[0] or None},
        }

    def row(self, digest: str) -> dict[str, Any]:
        """The figures of the network with this content, as the board itself hashed it."""
        if f"network {digest}" not in self._sections:
            raise InputError(
                f"{self.origin}: holds no measurement of this network.",
                "Name the run or bundle whose kit was measured, or copy the kit over again.",
            )
        figures = read_log(self._sections[f"network {digest}"])
        backend = f"trtexec {self.precision} (network only)"
        return {"backend": backend, "network_only": True, **figures, "speedup": None}
