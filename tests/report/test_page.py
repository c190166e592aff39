import json
import os
import shutil
from pathlib import Path

import pytest
from made_up_results import arm, result

NAME = '<img src=x onerror="document.title=1"></script>'


@pytest.fixture
def browser():
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = (
        "headless disable-gpu no-first-run disable-background-networking disable-component-update window-size=1300,1000"
    )
    for flag in flags.split() + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"performance": "ALL", "browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        driver.implicitly_wait(20)
        yield driver


@pytest.mark.browser
def test_the_page_draws_and_hovers_offline(run, browser):
    from selenium.webdriver import ActionChains

    forced = arm(NAME, [result(users, 20 + users, 2.5, k=2) for users in (1, 8, 32)], "a")
    run(
        "report",
        forced,
        f"--al={NAME}=2.5",
        arm("real", [result(users, 20 + users, 2, k=2) for users in (1, 8, 32)]),
        "-o",
        "page.html",
    )
    browser.get(Path("page.html").absolute().as_uri())
    points = browser.find_elements("css selector", "#chart .mark-symbol.role-mark path")
    assert len(points) == 6 and len(browser.find_elements("css selector", "#chart .mark-line path")) == 2
    ActionChains(browser).move_to_element(points[1]).perform()
    hover = browser.find_element("css selector", "#vg-tooltip-element.visible").text
    assert all(part in hover for part in (NAME, "forced 2.5", "verified", "4+8 GPUs"))
    assert (
        NAME in browser.find_element("id", "split").text
        and browser.execute_script("return document.images.length") == 0
    )
    events = (json.loads(entry["message"])["message"] for entry in browser.get_log("performance"))
    urls = [event["params"]["request"]["url"] for event in events if event["method"] == "Network.requestWillBeSent"]
    assert [url for url in urls if not url.startswith(("data:", "chrome"))] == [browser.current_url]
    assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []
