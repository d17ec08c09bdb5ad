"""Fixtures that drive the Chromium on PATH."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not on PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM) as launched:
        yield launched


@pytest.fixture
def page(browser):
    """No tab of its context may raise an error."""
    errors = []
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        context.on("weberror", lambda raised: errors.append(raised.error))
        yield context.new_page()
    assert errors == []
