"""Checks a page in Chromium: `report FILE ANIMALS`, or `view COMMAND...`. Screenshots go in target/screenshots."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

FLAGS = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
TRUNK_PIXELS = """
    const canvas = document.createElement("canvas"), source = document.querySelector(arguments[0]);
    Object.assign(canvas, {width: source.width, height: source.height});
    const pen = canvas.getContext("2d");
    pen.drawImage(source, 0, 0, source.width, source.height);
    const {data} = pen.getImageData(0, 0, canvas.width, canvas.height);
    return data.filter((red, at) => at % 4 === 0 && red > 200 && data[at + 1] > 180 && data[at + 2] < 120).length;
"""


def text(selector):
    return browser.execute_script("return document.querySelector(arguments[0]).innerText", selector)


def count(selector):
    return len(browser.find_elements("css selector", selector))


def wait_for(pattern, selector):
    waiting = WebDriverWait(browser, 60, poll_frequency=0.05)
    waiting.until(lambda _: re.search(pattern, text(selector)), f"{selector} never showed {pattern}")


def screenshot(name):
    folder = Path("target/screenshots")
    folder.mkdir(parents=True, exist_ok=True)
    browser.save_screenshot(folder / f"{name}.png")


def report(page, animals):
    browser.set_window_size(1200, 2000)
    browser.get(Path(page).as_uri())
    screenshot("report")
    assert text("h1") == "<script>" and "=1+1<script>" in text("figcaption") and count("script") == 0
    assert text("#count strong") == animals and count("figure img") == int(animals)
    assert browser.execute_script("return [...document.images].every(image => image.naturalWidth > 0)")
    assert browser.execute_script(TRUNK_PIXELS, "figure img") > 100
    bars = browser.find_elements("css selector", "#histogram rect")
    assert all(bar.rect["height"] > 10 for bar in bars)
    assert sum(int(bar.get_property("textContent").split()[0]) for bar in bars) == int(text("#measured strong"))
    assert "cut off" in text("#unmeasured") and "2.4 m²" in text("#transects") and "SN0.conf" in text("#identity")
    assert not browser.get_log("browser")
    browser.set_window_size(500, 900)
    assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")


def view(*command):
    browser.set_window_size(1400, 860)
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as replay:
        browser.get(next(line.split()[-1] for line in replay.stderr if line.startswith("live view")))
        wait_for(r"Frame =1\+1<script>\d+\.jpg", "#caption")
        wait_for(r"(?s)\d+ ± \d+ mm.*cut off", "#sightings")
        assert browser.execute_script(TRUNK_PIXELS, "canvas") > 500 and count("script") == 1
        screenshot("view")
        wait_for("Finished", "#state")
        assert re.search(r"Frames\s+12 ", text("#health")) and "mm" in text("#latest")
        assert count("form, input, button") == 0
    assert replay.returncode == 0
    assert not [entry for entry in browser.get_log("browser") if entry["source"] != "network"]


options = webdriver.ChromeOptions()
options.binary_location = shutil.which("chromium")
for flag in FLAGS.split() + (["no-sandbox"] if os.geteuid() == 0 else []):
    options.add_argument(f"--{flag}")
with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as browser:
    {"report": report, "view": view}[sys.argv[1]](*sys.argv[2:])
