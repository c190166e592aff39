"""The HTML page, in a real browser."""

import json
import os
import shutil
from pathlib import Path

import pytest
from made_up_results import arm, result

pytestmark = pytest.mark.browser

NAME = '<img src=x onerror="document.title=1"></script>'
"""An arm's name that would run a script if the page did not escape it."""

CHROMIUM_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--window-size=1300,1000",
]

POINT_SYMBOLS = "#chart .mark-symbol.role-mark path"
FRONTIER_LINES = "#chart .mark-line path"


@pytest.fixture
def browser():
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in CHROMIUM_FLAGS:
        options.add_argument(flag)
    if os.geteuid() == 0:  # Chromium does not start as root with its sandbox on
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"performance": "ALL", "browser": "ALL"})

    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        driver.implicitly_wait(20)
        yield driver


@pytest.fixture
def page(run, browser):
    """The browser, showing the report of a forced and a real arm with three points each."""
    forced = arm(NAME, [result(users, 20 + users, length=2.5, k=2) for users in (1, 8, 32)], folder="a")
    real = arm("real", [result(users, 20 + users, length=2, k=2) for users in (1, 8, 32)])
    run("report", forced, f"--al={NAME}=2.5", real, "-o", "page.html")

    browser.get(Path("page.html").absolute().as_uri())
    return browser


def hover_over_a_forced_point(page):
    """Return the text of the tooltip that appears."""
    from selenium.webdriver import ActionChains

    symbols = page.find_elements("css selector", POINT_SYMBOLS)
    ActionChains(page).move_to_element(symbols[1]).perform()
    return page.find_element("css selector", "#vg-tooltip-element.visible").text


def requested_urls(page):
    urls = []
    for entry in page.get_log("performance"):
        event = json.loads(entry["message"])["message"]
        if event["method"] == "Network.requestWillBeSent":
            urls.append(event["params"]["request"]["url"])
    return urls


def test_the_chart_draws_each_point_and_describes_one_on_hover(page):
    assert len(page.find_elements("css selector", POINT_SYMBOLS)) == 6
    assert len(page.find_elements("css selector", FRONTIER_LINES)) == 2

    tooltip = hover_over_a_forced_point(page)

    assert NAME in tooltip
    assert "forced 2.5" in tooltip
    assert "verified" in tooltip
    assert "4+8 GPUs" in tooltip


def test_a_name_stays_text(page):
    hover_over_a_forced_point(page)

    assert NAME in page.find_element("id", "split").text
    assert page.execute_script("return document.images.length") == 0


def test_the_page_works_offline_and_without_errors(page):
    hover_over_a_forced_point(page)

    fetched = [url for url in requested_urls(page) if not url.startswith(("data:", "chrome"))]
    errors = [entry for entry in page.get_log("browser") if entry["level"] == "SEVERE"]
    assert fetched == [page.current_url]
    assert errors == []
