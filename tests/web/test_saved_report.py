"""A report's file in a browser."""

from contextlib import closing

import pytest

from synth import views
from tests.views.reading import compiled
from tests.web.using import PHONE, expect, is_in_view


def opened(page, report, folder):
    report.save(folder / "page.html")
    page.goto((folder / "page.html").as_uri())


@pytest.mark.parametrize(("scheme", "width"), [("light", 1100), ("dark", 380)])
def test_a_saved_report_fits_its_window_and_its_text_fits_its_pictures(page, tmp_path, scheme, width):
    report = views.report(compiled("@dyck-2", dtype="float8_e5m2"))
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 800})
    opened(page, report, tmp_path)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.set_content("".join(picture.svg for picture in report.pictures.values()))
    clashes = page.evaluate("""() => [...document.querySelectorAll("svg")].flatMap((svg) => {
        const frame = svg.getBoundingClientRect();
        const lines = [...svg.querySelectorAll("text")].map((text) => [text, text.getBoundingClientRect()]);
        const meet = (a, b) => a !== b && a.left < b.right - 1 && b.left < a.right - 1
            && Math.abs(a.top - b.top) < a.height / 2;
        const leaves = (a) => a.left < frame.left || a.right > frame.right;
        return lines
            .filter(([, a]) => leaves(a) || lines.some(([, b]) => meet(a, b)))
            .map(([text]) => text.textContent);
    })""")
    assert clashes == []
    ground = page.locator("svg > rect").first.evaluate("(rect) => getComputedStyle(rect).fill")
    assert (ground == "rgb(255, 255, 255)") == (scheme == "light")


def test_a_word_is_stepped_through_without_scripts(browser, tmp_path):
    with closing(browser.new_context(java_script_enabled=False)) as context:
        page = context.new_page()
        opened(page, views.report(compiled("(ab)*"), word="abab"), tmp_path)
        page.locator(".stepper input").nth(1).click()
        page.keyboard.press("ArrowRight")
        step = page.locator(".steps > div:visible")
        expect(step).to_contain_text("The DFA is in state 1. Reading b, it goes to state 0.")
        expect(step).to_contain_text("previous letter is a")
        expect(step).not_to_contain_text("previous letter is b")
        lit = "rgb(255, 232, 115)"
        expect(page.locator(".stepper circle.q1")).to_have_css("fill", lit)
        expect(page.locator(".stepper circle.q0")).not_to_have_css("fill", lit)
        tokens = page.locator(".trace thead th[scope=col]")
        expect(tokens.nth(2)).to_have_css("background-color", lit)
        expect(tokens.nth(1)).not_to_have_css("background-color", lit)


def test_on_a_phone_names_stay_beside_the_cells_and_reasons_have_the_whole_width(page, tmp_path):
    page.set_viewport_size({"width": 1100, "height": 480})
    opened(page, views.report(compiled("(a(ab)*b)*")), tmp_path)
    cue, row = page.locator(".trace .cue").first, page.locator(".trace tbody tr:not(.band)").first
    expect(cue).to_be_hidden()
    page.set_viewport_size(PHONE)
    expect(cue).to_be_visible()
    row.locator("th").scroll_into_view_if_needed()
    assert is_in_view(page, row.locator("td").nth(2)) and not is_in_view(page, row.locator("td").last)
    page.locator(".trace .scroll").first.evaluate("(box) => box.scrollTo(9999, 0)")
    assert is_in_view(page, row.locator("th")) and is_in_view(page, row.locator("td").last)
    page.get_by_text("The further classes, one by one").click()
    widths = page.locator(".reason > div").evaluate_all("(all) => all.map((reason) => reason.offsetWidth)")
    assert len(widths) > 4 and min(widths) > 340


def test_a_title_reads_in_its_own_direction_and_a_word_from_left_to_right(page, tmp_path):
    report = views.report(compiled("(אב)*"), word="אב", title="אב")
    first_is_left = """(element) => {
        const [first, second] = [0, 1].map((at) => {
            const range = new Range();
            range.setStart(element.firstChild, at);
            range.setEnd(element.firstChild, at + 1);
            return range.getBoundingClientRect().left;
        });
        return first < second;
    }"""
    opened(page, report, tmp_path)
    assert not page.locator("h1").evaluate(first_is_left)
    assert page.locator("dd code", has_text="אבאב").first.evaluate(first_is_left)
    page.set_content(report.pictures["dfa"].svg)
    assert not page.locator("text").first.evaluate(first_is_left)
