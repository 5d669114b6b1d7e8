from pathlib import Path

import numpy as np
import pytest

from pipelines import load_spec, register
from pipelines.data.scene import RGB_TO_THERMAL, RGB_WH, THERMAL_WH
from pipelines.portable.transform import project
from pipelines.reporting.point_picker import picker_page

SPOTS = np.array([[100.0, 80], [420, 70], [410, 300], [90, 310]])


def click(page, camera, xy):
    image = page.locator(f"#{camera} img")
    box = image.bounding_box()
    x, y = (xy + 0.5) / (RGB_WH if camera == "rgb" else THERMAL_WH) * [box["width"], box["height"]]
    image.click(position={"x": x, "y": y})


def test_clicked_points_register_the_rig(browser, scene, tmp_path):
    spec = load_spec(None, {"data.root": scene, "workspace": tmp_path})
    page, faults, requests = browser.new_page(viewport={"width": 1400, "height": 900}), [], []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: requests.append(request.url))
    address = Path(register(spec)["files"][-1]).as_uri()
    page.goto(address)
    click(page, "rgb", np.array([5.0, 5]))
    assert "thermal" in page.inner_text("#status")
    page.click("#undo")
    for index, (rgb, thermal) in enumerate(zip(SPOTS, project(RGB_TO_THERMAL, SPOTS), strict=True)):
        assert page.is_disabled("#save")
        page.select_option("#frame", index=index)
        page.select_option("#zoom", "2" if index % 2 else "1")
        click(page, "thermal", thermal)
        click(page, "rgb", rgb - [2, 0])
        for _ in range(4):
            page.keyboard.press("ArrowRight")
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(tmp_path / "points.json")
    page.close()

    result = register(spec.changed({"register.points_file": tmp_path / "points.json"}))
    assert (result["method"], result["confirmed"]) == ("given", True)
    found = project(np.array(result["rgb_to_thermal"]), SPOTS)
    assert found == pytest.approx(project(RGB_TO_THERMAL, SPOTS), abs=1)
    assert not faults and [url for url in requests if not url.startswith(("data:", "blob:"))] == [address]


def test_names_stay_text(browser):
    name, page = "</script><b>a & b</b>", browser.new_page()
    page.set_content(
        picker_page([name], [(np.zeros((9, 9, 3), np.uint8), np.zeros((9, 9), np.uint16))], name)
    )
    assert page.inner_text("#frame") == page.inner_text("code >> nth=1") == name
    assert page.locator("b").count() == 0 and "0 of" in page.inner_text("#status")
    page.close()
