import cv2
import pytest

from pipelines.data.scene import RGB_TO_THERMAL, THERMAL_WH


@pytest.fixture(scope="session")
def streets(scene):
    """The demo scene as aligned gray pairs: six streets of ten frames."""
    pairs = []
    for path in sorted((scene / "rgb").iterdir()):
        rgb = cv2.warpPerspective(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE), RGB_TO_THERMAL, THERMAL_WH)
        pairs.append((rgb, cv2.imread(str(scene / "thermal" / f"{path.stem}.png"), cv2.IMREAD_GRAYSCALE)))
    return pairs
