"""Times the report's page with 10,000 points in Chromium: its opening, and each control until the next frame."""

import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from run import ARM_LENGTHS, PROGRAM, write_results
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

POINTS = 10_000

CONTROLS = {
    "moving the target": "Object.assign(document.querySelector('#target-slider'), {value: 30}).oninput()",
    "zooming in": "document.querySelector('#zoom-in').click()",
    "resetting the zoom": "document.querySelector('#zoom-reset').click()",
    "sorting the points": "document.querySelectorAll('#points th button')[3].click()",
    "choosing an arm": "Object.assign(document.querySelector('#arm-filter'), {selectedIndex: 1}).onchange()",
}

UNTIL_THE_NEXT_FRAME = """
    const [control, done] = arguments;
    const start = performance.now();
    eval(control);
    requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
"""


def main():
    with tempfile.TemporaryDirectory() as folder:
        page = write_page(Path(folder))
        with start_chromium() as driver:
            start = time.perf_counter()
            driver.get(page.as_uri())
            WebDriverWait(driver, 60, poll_frequency=0.02).until(lambda _: driver.find_element("id", "best").text)
            print(f"opening: {time.perf_counter() - start:.1f} s")

            for name, control in CONTROLS.items():
                print(f"{name}: {driver.execute_async_script(UNTIL_THE_NEXT_FRAME, control):.0f} ms")


def write_page(folder):
    options = []
    for arm, length in ARM_LENGTHS.items():
        write_results(folder / arm, POINTS // len(ARM_LENGTHS), length)
        options.append(f"--arm={arm}={folder / arm}")

    subprocess.run([PROGRAM, "report", *options, "-o", folder / "page.html"], check=True, capture_output=True)
    return folder / "page.html"


def start_chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("--headless", "--disable-background-networking", "--disable-component-update"):
        options.add_argument(flag)
    options.add_argument("--window-size=1366,1000")
    if os.geteuid() == 0:  # Chromium does not start as root with its sandbox on
        options.add_argument("--no-sandbox")
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))


if __name__ == "__main__":
    main()
