"""Fixtures that drive the Chromium on PATH."""

import shutil

import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not on PATH")
    api = pytest.importorskip("playwright.sync_api")
    api.expect.set_options(timeout=30_000)
    with api.sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM) as launched:
        yield launched


@pytest.fixture
def page(browser):
    """No tab of its context may raise an error."""
    errors = []
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        context.on("weberror", lambda raised: errors.append(raised.error))
        yield context.new_page()
    assert errors == []
