"""Remake the README's pictures from the two demos. It needs Chromium and the test extra.

evosift demo --out demo && evosift demo eeg --out demo-eeg
python docs/images/make.py demo demo-eeg
"""

import io
import shutil
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

HERE = Path(__file__).parent
WIDTH = 1400


def top_of_report(folder: Path) -> Image.Image:
    """Photograph the page down to the end of its three answers."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1000, "height": 800}, device_scale_factor=1.4)
        page.goto((folder / "report.html").resolve().as_uri())
        bottom = page.locator(".answer").last.evaluate("f => f.getBoundingClientRect().bottom")
        clip = {"x": 0, "y": 0, "width": 1000, "height": bottom + 12}
        return Image.open(io.BytesIO(page.screenshot(clip=clip, full_page=True)))


def save_small(picture: Image.Image, name: str) -> None:
    picture = picture.convert("RGB")
    picture.thumbnail((WIDTH, 2 * WIDTH), Image.Resampling.LANCZOS)
    picture.quantize(256, Image.Quantize.MAXCOVERAGE).save(HERE / name, optimize=True)


if __name__ == "__main__":
    table_demo, eeg_demo = map(Path, sys.argv[1:])
    save_small(top_of_report(table_demo), "report.png")
    save_small(Image.open(eeg_demo / "figures" / "scalp_1.png"), "scalp.png")
