"""A saved report's stepper, in Chromium and in Firefox."""

from types import SimpleNamespace

import pytest

from synth import views
from tests import needs
from tests.views.reading import compiled
from tests.web.using import PHONE

DESKTOP = {"width": 1200, "height": 800}
SEEN = """() => {
    const all = (selector) => [...document.querySelectorAll(`.stepper ${selector}`)];
    const having = (selector, key, value) => all(selector).filter((x) => getComputedStyle(x)[key] === value);
    const lit = "rgb(255, 232, 115)";
    const [token] = having("thead th[scope=col]", "backgroundColor", lit);
    scrollBy(0, token.getBoundingClientRect().top - 300);
    const box = token.getBoundingClientRect();
    const isOnTop = (x) => token.contains(document.elementFromPoint(x, box.top + 5));
    const uncovered = [box.left + 2, box.right - 2].every(isOnTop);
    const texts = [...document.querySelectorAll("svg text")];
    scrollBy(0, all("fieldset")[0].getBoundingClientRect().bottom - innerHeight);
    const isSeen = (x) => {
        const { left, right, top, bottom } = x.getBoundingClientRect();
        const corners = [[left + 8, top + 8], [right - 8, bottom - 8]];
        return corners.every((at) => x.closest("svg").contains(document.elementFromPoint(...at)));
    };
    return {
        statesInView: having("circle", "fill", lit).map(isSeen),
        column: token.cellIndex - 1,
        uncovered,
        states: having("circle", "fill", lit).map((x) => x.getAttribute("class")),
        steps: having(".steps > div", "visibility", "visible").map((x) => x.textContent),
        gap: all("table")[0].getBoundingClientRect().top - all("fieldset")[0].getBoundingClientRect().bottom,
        smallest: Math.min(...texts.map((x) => x.getAttribute("font-size") * x.getScreenCTM().a)),
        width: document.documentElement.scrollWidth,
    };
}"""


@pytest.fixture
def chromium(page):
    return SimpleNamespace(
        resize=page.set_viewport_size,
        visit=page.goto,
        choose=lambda number: page.locator(".stepper input").nth(number).click(),
        press_right=lambda: page.keyboard.press("ArrowRight"),
        evaluate=page.evaluate,
    )


@pytest.fixture(scope="module")
def firefox():
    """Playwright drives only its own builds of Firefox, so Selenium drives the system's."""
    webdriver = needs.module("selenium.webdriver")
    options = webdriver.FirefoxOptions()
    options.binary_location, options.enable_bidi = needs.program("firefox-esr", "firefox"), True
    options.add_argument("-headless")
    with webdriver.Firefox(options, webdriver.FirefoxService(needs.program("geckodriver"))) as driver:
        tab = driver.current_window_handle
        yield SimpleNamespace(
            resize=lambda size: driver.browsing_context.set_viewport(context=tab, viewport=size),
            visit=driver.get,
            choose=lambda number: driver.find_elements("css selector", ".stepper input")[number].click(),
            press_right=lambda: driver.switch_to.active_element.send_keys(webdriver.Keys.ARROW_RIGHT),
            evaluate=lambda function: driver.execute_script(f"return ({function})()"),
        )


@pytest.fixture(params=["chromium", "firefox"])
def show(request, tmp_path):
    tab = request.getfixturevalue(request.param)

    def opened(report, size):
        report.save(tmp_path / "page.html")
        tab.resize(size)
        tab.visit((tmp_path / "page.html").as_uri())
        return tab

    return opened


def test_an_arrow_key_moves_the_column_the_state_and_the_count_that_the_weights_hold(show):
    model = compiled("@dyck-3", shallow=True)
    tab = show(views.report(model, word="baab", prove_again=False), DESKTOP)
    (counter,) = model.cascade.counters
    tab.choose(0)
    tab.press_right()
    assert tab.evaluate(SEEN)["states"] == ["q0"]
    tab.choose(3)
    tab.press_right()
    seen = tab.evaluate(SEEN)
    (step,) = seen["steps"]
    assert seen["column"] == 4 and "the sink. Reading b" in step and f"{counter.name}: 1" in step


def test_on_a_phone_the_lit_column_and_state_stay_in_view_and_text_keeps_its_size(show):
    tab = show(views.report(compiled("(abcdefghijkl)*"), word="abcdefghijkl" * 2, prove_again=False), PHONE)
    for scrolled, chosen in [(0, 25), (0, 12), (9999, 1)]:
        tab.evaluate(f'() => {{ document.querySelector(".trace .scroll").scrollLeft = {scrolled}; }}')
        tab.choose(chosen)
        seen = tab.evaluate(SEEN)
        assert (seen["column"], seen["uncovered"], seen["statesInView"]) == (chosen, True, [True])
    assert seen["gap"] < 60 and seen["smallest"] >= 10.9 and seen["width"] <= PHONE["width"]
