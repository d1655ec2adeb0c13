"""The report, in headless Chromium."""

import shutil
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import naive
from veilmine.data.dataset import Dataset
from veilmine.hiding.checks.outcome import assess
from veilmine.hiding.goal import Goal
from veilmine.hiding.options import Edit, HidingOptions
from veilmine.mining.counting import mine
from veilmine.mining.syntax import parse_sides
from veilmine.report.findings import Disclosure, FactTable, Phase, StudyFacts
from veilmine.report.page import render as rendering

OFFLINE = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
OFFLINE += ["--disable-component-update", "--disable-sync"]
TABLE = np.random.default_rng(0).random((200, 6)) < [0.3, 0.5, 0.6, 0.7, 0.8, 0.9]
BASKETS = [list(np.array(["Age=old", "bp=high", "cp=4", "dx=>30", "ecg=1", "fbs=0"])[row]) for row in TABLE]
STRONG = naive.strong_rules(BASKETS, "0.1", "0.5")

LEAST_CONTRAST = """() => {
  const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
  const linear = (value) => (value <= 10 ? value / 3294.6 : ((value / 255 + 0.055) / 1.055) ** 2.4);
  const light = (colour) =>
    [0.2126, 0.7152, 0.0722].reduce((sum, weight, at) => sum + weight * linear(channels(colour)[at]), 0.05);
  const behind = (node) => {
    const colour = getComputedStyle(node).backgroundColor;
    return channels(colour)[3] === 0 ? behind(node.parentElement) : colour;
  };
  return Math.min(...[...document.querySelectorAll("body *")].map((node) => {
    const ratio = light(getComputedStyle(node).color) / light(behind(node));
    return Math.max(ratio, 1 / ratio);
  }));
}"""


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.skip("install Chromium to test the report")
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        # Playwright itself turns the sandbox off, which root needs.
        yield driver.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def show(browser, tmp_path):
    page, path, events = browser.new_page(), tmp_path / "report.html", []
    page.set_default_timeout(15_000)
    page.on("request", lambda request: request.url == path.as_uri() or events.append(request.url))
    for kind in ("pageerror", "console", "dialog"):
        page.on(kind, lambda event: events.append(event))

    def open_report(findings):
        path.write_text(rendering.render(findings), encoding="utf-8")
        page.goto(path.as_uri())
        return page

    yield open_report
    page.close()
    assert events == []


def rule_in(text):
    return tuple(frozenset(term.text for term in side) for side in parse_sides(text))


def listed(page):
    return [rule_in(text) for text in page.locator("#rules td button").all_text_contents()]


def test_search_filter_sort_and_pages(show, find):
    page = show(find(BASKETS, statistics=True))
    seen = listed(page)
    while page.is_enabled("#next"):
        page.dispatch_event("#next", "click")
        seen += listed(page)
    assert len(seen) == len(STRONG) > 25
    assert set(seen) == set(STRONG)

    page.fill("#search", "AGE -fbs => dx=>30")
    wanted = {(x, y) for x, y in STRONG if "Age=old" in x and "fbs=0" not in x and y == {"dx=>30"}}
    assert set(listed(page)) == wanted != set()
    assert page.locator("#graph circle").count() == len(wanted)

    page.fill("#search", "")
    page.fill("#least-support", "45")
    page.fill("#most-items", "2")
    page.click("[data-sort=count]")
    counts = sorted((n for (x, y), n in STRONG.items() if n >= 90 and len(x) == 1), reverse=True)
    assert [STRONG[rule] for rule in listed(page)] == counts != []

    page.click("#rules td button")
    (left,), _ = listed(page)[0]
    details = page.inner_text(".details")
    assert f"Of the {sum(left in basket for basket in BASKETS)} rows with {left}, {counts[0]} " in details
    assert "Odds ratio" in details
    page.fill("#least-lift", "99")
    assert page.inner_text("#status") == "No rule passes these filters."


def test_items_stay_text_and_ticked_rules_make_a_sensitive_file(show, find, awkward_items):
    baskets = [awkward_items[at : at + 2] for at in range(0, len(awkward_items), 2)]
    page = show(replace(find(baskets), inputs=("</title><img src=x>",), notes=("<img src=x>",)))
    assert set(listed(page)) == set(naive.strong_rules(baskets, "0.1", "0.5"))
    assert page.locator("img").count() == 0
    page.locator("#rules input").evaluate_all("boxes => boxes.forEach((box) => box.click())")
    page.locator("#rules input").first.uncheck()
    with page.expect_download() as download:
        page.click("#save")
    assert list(map(rule_in, download.value.path().read_text("utf-8").splitlines())) == listed(page)[1:]


def test_a_study_with_hiding_reads_well_on_a_phone_and_on_paper(show, find):
    found = find(BASKETS)
    goal = Goal.of(found.mining, HidingOptions(("Age=old => fbs=0",)))
    released = [[item for item in basket if item != "fbs=0" or "Age=old" not in basket] for basket in BASKETS]
    before, after = (mine(Dataset.from_baskets(rows), goal.guard) for rows in (BASKETS, released))
    long = FactTable("Long", ("Line",), tuple((line,) for line in range(70)))
    learnt = (Disclosure("Counts of frequent itemsets", "no", "yes"),)
    study = StudyFacts(
        "ab" * 32, "horizontal", ("A", "B"), ("A", "B"), 3072, (Phase("Sum", 1.5, 2_000_000, 40),), learnt
    )
    page = show(replace(found, hiding=assess(goal, before, after, Edit.REMOVE), study=study, tables=(long,)))

    support = Fraction(int((TABLE[:, 0] & TABLE[:, 5]).sum()), 200)
    text = page.inner_text("body")
    assert f"Age=old => fbs=0\t{float(support):.1%}\t< 9.5%" in text
    assert all(
        words in text for words in ("Counts of frequent itemsets\tno\tyes", "Sum\t1.50\t2.00", "nor cause")
    )
    assert page.evaluate(LEAST_CONTRAST) >= 4.5
    page.set_viewport_size({"width": 320, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    folded = page.locator("details table").first
    assert not folded.evaluate("table => table.checkVisibility()")
    page.emulate_media(media="print")
    assert folded.evaluate("table => table.checkVisibility()")
    assert not page.is_visible("#search")


def test_very_many_rules_draw_one_page_and_a_cut_is_stated(show, find, monkeypatch):
    monkeypatch.setattr(rendering, "MAX_RULES_IN_PAGE", 300_000)
    page = show(find(["abcdefghijklmnop"] * 2))
    assert page.inner_text("#status") == "Rules 1 to 25 of 300,000"
    assert f"rules.csv has all {16 * (2**15 - 1):,}" in page.inner_text("main")
    assert page.locator("*").count() < 1000
