"""The report in headless Chromium, opened as a file."""

import re
import shutil

import pytest
from awkward_names import INPUTS, TARGET
from playwright.sync_api import sync_playwright

from evosift.report.study import write_report

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
SHOWN = "#importance tbody tr:visible"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


@pytest.fixture
def visit(browser):
    """Open a folder's report. It fails the test if the page fetches anything or has an error."""
    page, faults = browser.new_page(viewport={"width": 1280, "height": 800}, offline=True), []
    page.on("request", lambda r: r.is_navigation_request() or faults.append(r.url[:80]))
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))

    def visit(folder):
        page.goto((folder / "report.html").as_uri())
        return page

    yield visit
    page.close()
    assert faults == []


def column(page, number):
    return page.locator(f"{SHOWN} td:nth-child({number})").all_text_contents()


def test_names_are_shown_and_never_run(visit, saved):
    page = visit(saved("awkward"))
    assert page.title().startswith(f"Predicting {TARGET}")
    assert sorted(column(page, 1)) == sorted(INPUTS)
    assert page.locator("marquee, i, u, [onerror]").count() == 0
    assert page.locator("script").count() == 1
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")


def test_the_first_screen_holds_all_three_answers(visit, saved):
    boxes = [each.bounding_box() for each in visit(saved("patients")).locator(".answer").all()]
    assert len(boxes) == 3 and boxes[-1]["y"] + boxes[-1]["height"] < 800


def test_sorting_by_a_measure(visit, saved, patients):
    page, ranks = visit(saved("patients")), patients.tables["importance"].set_index("input")
    heading = page.locator("#importance").get_by_role("button", name="Input angle")
    heading.click()
    assert ranks.loc[column(page, 1), "input_angle_rank"].is_monotonic_increasing
    assert column(page, 1) != list(ranks.index)
    heading.click()
    assert ranks.loc[column(page, 1), "input_angle_rank"].is_monotonic_decreasing
    page.locator("#importance th button").first.click()
    assert column(page, 1) == sorted(ranks.index)


def test_searching_and_showing_scores(visit, saved, patients):
    page = visit(saved("patients"))
    page.get_by_label("Find an input").fill("c3_")
    assert column(page, 1) == ["C3_alpha", "C3_beta"]
    assert column(page, 5)[0] == "1"
    page.get_by_label("Show scores").check()
    best = patients.tables["importance"]["permutation"].max()
    assert float(column(page, 5)[0]) == pytest.approx(best, rel=0.01)
    page.get_by_label("Find an input").fill("(")
    assert column(page, 1) == []


@pytest.mark.parametrize("name", ["awkward", "patients", "noise"])
def test_a_phone_does_not_scroll_sideways(visit, saved, name):
    page = visit(saved(name))
    page.set_viewport_size({"width": 340, "height": 700})
    assert page.evaluate(OVERFLOW) == 0


def test_print_cuts_nothing_off(visit, saved):
    page = visit(saved("awkward"))
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 680, "height": 1000})  # A4 less its margins
    assert page.evaluate(OVERFLOW) == 0
    assert page.locator("nav:visible, input:visible").count() == 0
    assert 3 <= len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) <= 12


def test_a_huge_study_makes_a_small_page_that_finds_every_input(visit, huge, tmp_path):
    write_report(huge, tmp_path)
    assert (tmp_path / "report.html").stat().st_size < 2e6
    page = visit(tmp_path)
    assert page.locator(SHOWN).count() == 20
    page.locator("#importance").get_by_role("button", name="LIME").click()
    assert column(page, 7) == [str(rank) for rank in range(1, 21)]
    page.locator("#importance .more").click()
    assert page.locator(SHOWN).count() == 500
    page.get_by_label("Find an input").fill("gene_19999")
    assert "gene_19999 (rank 20000)" in page.locator("#importance output").text_content()
