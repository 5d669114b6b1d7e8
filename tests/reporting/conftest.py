import shutil

import pytest

from benchmarks.report import QUIET


@pytest.fixture(scope="session")
def browser():
    """A headless Chromium, driven by Playwright. Open pages with `browser.new_page()`."""
    playwright = pytest.importorskip("playwright.sync_api")
    executable = shutil.which("chromium")
    if executable is None:
        pytest.skip("needs chromium on the PATH")
    with playwright.sync_playwright() as driver:
        chromium = driver.chromium.launch(executable_path=executable, args=QUIET)
        yield chromium
        chromium.close()
