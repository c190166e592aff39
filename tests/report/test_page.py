"""The page, in a real browser: each of its controls, at the width of a laptop and of a phone."""

import csv
import json
import os
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from made_up_results import arm, result
from made_up_sweep import MadeUpJob, grid, save_sweep
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait
from support import save, wait_for

pytestmark = pytest.mark.browser

LAPTOP = 1366
PHONE = 390

CHROMIUM_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
]

SYMBOLS = "#chart .symbols_marks path"
LINES = "#chart .mark-line path"
X_LABELS = "#chart [aria-label^='X-axis'] .role-axis-label text"

CONCURRENCIES = [1, 2, 4, 8, 16, 32, 64, 128, 256, 512]
MEASURED_POINTS = 199
"""Of the first workload's 7 arms x 3 topologies x 10 concurrencies, one job and one more point have failed."""


class Page:
    def __init__(self, driver, width):
        self.driver = driver
        self.width = width

    def open(self, path):
        self.driver.get(Path(path).absolute().as_uri())
        self.wait(lambda: self.text("#best"))

    def wait(self, condition):
        WebDriverWait(self.driver, timeout=20, poll_frequency=0.05).until(lambda _driver: condition())

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def one(self, selector):
        return self.driver.find_element("css selector", selector)

    def text(self, selector):
        return self.one(selector).text

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((found) => found.textContent)"
        return self.driver.execute_script(script, selector)

    def column(self, table, heading):
        place = self.texts(f"#{table} th").index(heading) + 1
        return self.texts(f"#{table} td:nth-child({place})")

    def expect_symbols(self, count):
        self.wait(lambda: len(self.all(SYMBOLS)) == count)

    def choose(self, name, text):
        Select(self.one(f"#{name}-filter")).select_by_visible_text(text)

    def set_target(self, speed):
        self.one("#target").send_keys(Keys.CONTROL, "a", Keys.NULL, str(speed))

    def centre_of(self, found):
        script = """
            arguments[0].scrollIntoView({block: "center"});
            const box = arguments[0].getBoundingClientRect();
            return {x: box.x + box.width / 2, y: box.y + box.height / 2};
        """
        return self.driver.execute_script(script, found)

    def point_at(self, found):
        """Hover with a mouse on the laptop, and tap with a finger on the phone."""
        place = self.centre_of(found)
        if self.width == PHONE:
            self.driver.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": [place]})
            self.driver.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        else:
            self.driver.execute_cdp_cmd("Input.dispatchMouseEvent", {"type": "mouseMoved", **place})
        self.wait(lambda: self.text("#details"))
        return dict(zip(self.texts("#details dt"), self.texts("#details dd"), strict=True))

    def download(self, button, name):
        path = Path("downloads", name)
        path.unlink(missing_ok=True)
        self.one(button).click()
        wait_for(lambda: path.exists() and path.stat().st_size)
        return path

    def csv_rows(self, table):
        with open(self.download(f"#{table} .save", f"{table}.csv"), newline="") as file:
            return list(csv.DictReader(file))

    def requested_urls(self):
        urls = []
        for entry in self.driver.get_log("performance"):
            event = json.loads(entry["message"])["message"]
            if event["method"] == "Network.requestWillBeSent":
                urls.append(event["params"]["request"]["url"])
        return urls


@pytest.fixture(scope="module")
def driver():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in CHROMIUM_FLAGS:
        options.add_argument(flag)
    if os.geteuid() == 0:  # Chromium does not start as root with its sandbox on
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"performance": "ALL", "browser": "ALL"})

    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as started:
        yield started


@pytest.fixture(params=[LAPTOP, PHONE])
def browser(request, driver):
    """After each test, no request may have left the page, and no script may have failed."""
    width = request.param
    screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": width == PHONE}
    driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": []})
    downloads = {"behavior": "allow", "downloadPath": str(Path("downloads").absolute())}
    driver.execute_cdp_cmd("Browser.setDownloadBehavior", downloads)

    page = Page(driver, width)
    yield page

    assert [url for url in page.requested_urls() if not url.startswith(("data:", "blob:", "chrome"))] == [
        driver.current_url
    ]
    assert [entry for entry in driver.get_log("browser") if entry["level"] == "SEVERE"] == []


@pytest.fixture
def sweep():
    """A grid with failures, and a second workload in which every point failed."""
    lost = grid(["balanced"], [1], isl=8192)
    return save_sweep(
        grid(draft_lengths=[0, 1, 2, 3]) + lost,
        concurrencies=CONCURRENCIES,
        failed=[*lost, MadeUpJob("high-throughput", "nosynthetic", 2)],
        missing=[(MadeUpJob("balanced", "synthetic", 3), 64)],
    )


@pytest.fixture
def page(run, sweep, browser):
    run("report", sweep, "--at=50", "--caption=Made-up results", "-o", "page.html")
    browser.open("page.html")
    return browser


def test_the_page_opens_with_the_answer_and_the_failures_and_fits_the_screen(page):
    page.expect_symbols(MEASURED_POINTS)

    assert "At 50 tokens/s per user, the best real arm is" in page.text("#summary")
    assert "8192 in / 256 out: all 20 points failed" in page.text("#failures")
    assert page.one("#summary").rect["y"] < page.one("#failures").rect["y"] < page.one("#chart").rect["y"]

    for summary in page.all("details:not([open]) > summary"):
        summary.click()
    assert "leaves out 10 failed pairs" in page.text("#warnings")
    assert page.driver.execute_script("return document.documentElement.scrollWidth") <= page.width


def test_the_filters_narrow_the_chart_and_the_tables(page):
    page.choose("topology", "low-latency")
    page.expect_symbols(70)
    page.choose("draft-length", "2")
    page.expect_symbols(20)
    page.choose("arm", "synthetic k=2")
    page.expect_symbols(10)
    assert set(page.column("points", "arm")) == set(page.column("gain", "arm")) == {"synthetic k=2"}

    page.choose("draft-length", "All")
    page.choose("arm", "All that are forced")
    page.expect_symbols(30)

    page.choose("workload", "deepseek-v4-pro, 8192 in / 256 out (every point failed)")
    page.wait(lambda: page.text("#nothing-drawn") == "Nothing to draw: 20 points failed.")
    assert page.texts("#legend button") == ["nosynthetic k=1 (failed, not drawn)", "synthetic k=1 (failed, not drawn)"]


def test_the_legend_hides_and_shows_an_arm(page):
    page.one("#legend button").click()
    page.expect_symbols(MEASURED_POINTS - 30)

    page.one("#legend button").click()
    page.expect_symbols(MEASURED_POINTS)


def test_a_line_breaks_at_a_failed_point(page):
    page.choose("topology", "balanced")
    page.choose("arm", "synthetic k=3")
    page.expect_symbols(9)

    assert sorted(line.get_attribute("d").count("L") + 1 for line in page.all(LINES)) == [3, 6]


def test_the_best_choice_follows_the_target(page):
    assert "balanced at concurrency 32" in page.text("#best")

    page.one("#target-slider").send_keys(Keys.HOME)
    page.wait(lambda: "high-throughput at concurrency 512" in page.text("#best"))

    page.set_target(110)
    page.wait(lambda: "low-latency at concurrency 4" in page.text("#best"))
    assert page.one("#target-slider").get_attribute("value") == "110"

    page.set_target(900)
    page.wait(lambda: page.text("#best").count("No measured point is this fast.") == 2)


def test_the_pages_ranking_is_that_of_the_command(page, report, sweep):
    def as_number(text):
        return pytest.approx(float(text)) if text else None

    def caveats_in(note):
        caveats = ["lower bound", "read across", "leaves out", "a rival lacks", "do not go down"]
        return [words for words in caveats if words in note]

    for speed in (10, 33, 55, 70, 125, 150):
        page.set_target(speed)

        on_page = []
        for row in page.csv_rows("ranking"):
            figures = as_number(row["tput_per_gpu"]), as_number(row["overstatement"])
            on_page.append((row["arm"], *figures, caveats_in(row["note"])))

        by_command = []
        for row in report(sweep, f"--at={speed}")["at"]:
            if "1024 in" in row["workload"]:
                caveats = caveats_in(f"{row['note']} {row['overstatement_note']}")
                by_command.append((row["arm"], row["tput_per_gpu"], row["overstatement"], caveats))

        assert sorted(on_page) == sorted(by_command)
        assert on_page[0][0] == by_command[0][0]


def test_the_buttons_zoom(page):
    whole_axis = set(page.texts(X_LABELS))

    page.one("#zoom-in").click()
    page.one("#zoom-in").click()
    page.wait(lambda: "0" not in page.texts(X_LABELS))
    zoomed_in = len(page.all(SYMBOLS))

    page.one("#zoom-out").click()
    page.wait(lambda: zoomed_in < len(page.all(SYMBOLS)) < MEASURED_POINTS)

    page.one("#zoom-reset").click()
    page.expect_symbols(MEASURED_POINTS)
    assert set(page.texts(X_LABELS)) == whole_axis


def test_dragging_a_box_zooms(page):
    page.centre_of(page.one("#chart"))

    ActionChains(page.driver).click_and_hold(page.one("#chart")).move_by_offset(
        -page.width // 6, 120
    ).release().perform()

    page.wait(lambda: 0 < len(page.all(SYMBOLS)) < MEASURED_POINTS / 2)


def test_a_points_details_show_on_hover_and_on_tap(page):
    job = MadeUpJob("balanced", "synthetic", 2)
    page.choose("topology", job.topology)
    page.choose("arm", "synthetic k=2")
    page.expect_symbols(10)

    details = page.point_at(min(page.all(SYMBOLS), key=lambda symbol: symbol.rect["y"]))

    assert details["Concurrency"] == "512"
    assert details["TPOT"] == f"{1000 / job.speed(512):.1f} ms"
    assert (details["TTFT"], details["Draft length k"], details["GPUs"]) == ("100.0 ms", "2", "8")
    assert (details["Realised AL"], details["Verdict"]) == ("2.270 ± 0.010", "verified")
    box = page.one("#details").rect
    assert box["x"] >= 0
    assert box["x"] + box["width"] <= page.width


def test_a_table_sorts_shows_more_and_is_saved(page):
    users = page.all("#points th button")[page.texts("#points th").index("users")]

    users.click()
    assert page.column("points", "users")[0] == "1"
    users.click()
    assert page.column("points", "users")[0] == "512"

    page.one("#points .more").click()
    assert len(page.all("#points tbody tr")) == 210
    rows = page.csv_rows("points")
    assert (len(rows), rows[0]["concurrency"], rows[-1]["concurrency"]) == (210, "512", "1")


def test_the_chart_is_saved_as_it_is_shown_with_its_legend_and_caption(page):
    page.choose("draft-length", "1")
    page.expect_symbols(60)

    svg = page.download("#save-svg", "chart.svg")
    png = page.download("#save-png", "chart.png")

    texts = list(ElementTree.parse(svg).getroot().itertext())
    assert {"Made-up results", "synthetic k=1 (forced 1.79)"} <= set(texts)
    assert "synthetic k=2 (forced 2.27)" not in texts
    assert png.read_bytes().startswith(b"\x89PNG")


def test_the_page_follows_dark_mode(page):
    def brightness(selector, style):
        channels = page.one(selector).value_of_css_property(style).partition("(")[2].split(",")
        return int(channels[1])

    assert brightness("body", "background-color") > 200 > 120 > brightness(X_LABELS, "fill")

    dark = {"features": [{"name": "prefers-color-scheme", "value": "dark"}]}
    page.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", dark)

    assert brightness("body", "background-color") < 50 < 150 < brightness(X_LABELS, "fill")


def test_the_best_choice_says_if_twins_are_unlike(run, browser):
    row = {"hw": "b200", "tp": 8, "conc": 4, "median_intvty": 50, "tput_per_gpu": 7}
    save(json.dumps(row | {"image": "v1"}), "real.json")
    save(json.dumps(row | {"image": "v2"}), "forced.json")
    run("report", "--arm=real=real.json", "--arm=forced=forced.json", "-o", "page.html")

    browser.open("page.html")

    assert "against its twin: unverified; k is not known; the set-ups differ" in browser.text("#best")


def test_a_name_stays_text(run, browser):
    name = '=<img src=x onerror="document.title=1"></script><!--\x1b'
    shown = name.replace("\x1b", "\\x1b")
    forced = arm(name, [result(users, 20 + users, length=2.5) for users in (1, 8, 32)], folder="a")
    run("report", forced, f"--al={name}=2.5", f"--model={name[:9]}", f"--caption={name}", "-o", "page.html")
    browser.open("page.html")

    details = browser.point_at(browser.all(SYMBOLS)[0])

    assert "no counts of drafts" in details["Reason"]
    for place in ("#summary", "#caption", "#legend", "#details", "#best", "#points"):
        assert shown in browser.texts(place)[0]
    assert browser.all("img") == []
    assert browser.csv_rows("points")[0]["arm"] == f"'{shown}"
    assert shown in ElementTree.parse(browser.download("#save-svg", "chart.svg")).getroot().itertext()
