"""The report, in a real browser."""

import shutil
from pathlib import Path

import pytest

from benchmarks.report import write_simulated
from benchmarks.scoring import simulated
from pipelines import load_spec, visualize
from pipelines.metrics.summary import summarise
from tests.stages.blobs import AWKWARD, load_blobs, write_data, write_run


@pytest.fixture
def open_page(browser):
    """Opens a file, and fails on any script error or request that leaves the disk."""
    page, faults = browser.new_page(), []
    page.on("pageerror", faults.append)
    page.on(
        "request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url)
    )

    def opened(path):
        page.goto(path.as_uri())
        return page

    yield opened
    page.close()
    assert not faults


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """Two runs on 20 pairs, 12 of them embedded. The first run misses the patch on the 10 night pairs."""
    folder = tmp_path_factory.mktemp("report")
    data, workspace = write_data(folder / "data"), folder / "workspace"
    runs = [write_run(workspace, data, "<i>visible", "rgb"), write_run(workspace, data, "warm")]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pipelines.inference.model.load_model", load_blobs)
        patch.setattr("pipelines.stages.visualize.EMBEDDED_FRAMES", 12)
        return Path(visualize(load_spec(None, {"workspace": workspace}), runs, frames=1)["report"])


def all_pictures_load(page):
    page.wait_for_function("() => [...document.images].every((image) => image.complete)")
    return page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")


def test_the_report_is_whole_and_names_stay_text(open_page, report):
    page = open_page(report)
    assert page.locator("h2").all_inner_texts() == ["Metrics", "Gallery", "Training", "Registration", "Spec"]
    assert page.locator("h1").inner_text() == "<i>visible, warm"
    assert page.get_by_role("cell", name=AWKWARD, exact=True).count() == 2
    assert page.locator("b, i").count() == 0
    assert "Near-duplicates of training pairs: 3 of 20" in page.locator("header").inner_text()
    page.click("#next")
    assert page.locator("#frames figure").count() == 8
    assert all_pictures_load(page)


def test_the_filters_and_the_slider(open_page, report):
    page = open_page(report)
    assert page.locator("#frames .name").first.inner_text() == "021"
    page.select_option("#show", "misses")
    assert page.inner_text("#totals").startswith("10 of 20 frames · 10 misses · 0 false alarms")
    page.select_option("#run", "warm")
    assert page.inner_text("#page") == "No frame matches"
    # The patch of pair n scores (160 + n) / 255.
    page.fill("#score", "0.72")
    assert page.locator("#frames .name").all_inner_texts() == ["020", "021", "022", "023"]
    assert (page.locator("rect.miss").count(), page.locator("rect.found").count()) == (8, 0)
    page.select_option("#condition", "night")
    page.fill("#search", "23")
    assert page.locator("#frames .name").all_inner_texts() == ["023"]


def test_a_frame_opens_with_every_run_and_its_gates(open_page, report):
    page = open_page(report)
    page.locator("#frames figure").first.press("Enter")
    assert page.locator("#viewer .name").all_inner_texts() == ["<i>visible", "warm"]
    assert page.locator("#viewer .fusion").count() == 2
    page.keyboard.press("ArrowRight")
    assert page.inner_text("#viewer-name") == "023"


def test_the_file_works_on_its_own(open_page, report, tmp_path):
    page = open_page(Path(shutil.copy(report, tmp_path)))
    assert all_pictures_load(page)
    page.click("#next")
    page.wait_for_selector(".absent")
    assert page.locator("#frames rect").count() == 32


def test_5000_pairs_keep_the_page_small_and_agree_with_eval(open_page, tmp_path):
    reference, found = simulated(5000, 10)
    reference = reference._replace(classes=[AWKWARD, "</script><b>", "<!--"])
    write_simulated(tmp_path / "report.html", reference, found)
    page = open_page(tmp_path / "report.html")
    page.fill("#score", "0.29")
    expected = summarise(reference, found, 0.29)["threshold"]
    assert f"{expected['misses']:,} misses · {expected['false_alarms']:,} false alarms" in page.inner_text(
        "#totals"
    )
    assert page.locator("*").count() < 3000
    assert page.locator("#class option").all_text_contents() == ["All", *reference.classes]
    page.select_option("#show", "false")
    page.select_option("#class", index=1)
    assert page.locator("#frames figure:has(rect.false)").count() == 12
    assert all(text.startswith(f"{AWKWARD} 0.") for text in page.locator("#frames text").all_text_contents())
    assert page.locator("b").count() == 0


@pytest.mark.parametrize("width", [800, 1100, 1200, 1400])
def test_no_column_of_scores_is_cut_off(open_page, report, width):
    page = open_page(report)
    page.set_viewport_size({"width": width, "height": 900})
    hidden = "(boxes) => boxes.map((box) => box.scrollWidth - box.clientWidth)"
    assert set(page.locator(".scroll:has(.scores)").evaluate_all(hidden)) == {0}
