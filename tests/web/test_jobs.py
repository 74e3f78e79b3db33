"""The page stays true to its job: in the history, beside other jobs, and when requests fail or are slow."""

import re

import pytest

from tests.web.using import PHONE, compile_pattern, downloaded, expect, states, verdict


@pytest.fixture(autouse=True)
def free_worker(page, servers):
    """A test that fails while its job is held must not keep the others waiting."""
    yield
    for job in page.request.get(f"{servers()}/jobs?status=running").json():
        page.request.delete(f"{servers()}/jobs/{job['id']}")


def describes(page, pattern, variant=""):
    expect(page.locator("#title")).to_have_text(pattern)
    expect(page.get_by_label("Regular expression")).to_have_value(pattern)
    expect(page).to_have_title(f"{pattern}{variant} – nope-synth")


def failing(page, path, times):
    """Answer the next requests for a path as a proxy does when the service behind it is down."""
    page.route(re.compile(path), lambda route: route.fulfill(status=502, body="Bad Gateway"), times=times)


def test_form_title_and_result_follow_the_address(page, servers):
    page.goto(servers())
    compile_pattern(page, "(ab")
    expect(page.locator("#error")).not_to_be_empty()
    page.reload()
    describes(page, "(ab")
    for pattern, dtype in (("a*b", "float16"), ("b*a", "float32")):
        page.get_by_label("Number type").select_option(dtype)
        compile_pattern(page, pattern)
        expect(page.locator("#report h1")).to_have_text(pattern)
    page.go_back()
    describes(page, "a*b", " (float16)")
    expect(page.get_by_label("Number type")).to_have_value("float16")
    assert verdict(page, "aab") == "accepted"
    page.get_by_role("navigation").get_by_role("link", name="b*a", exact=True).first.click()
    describes(page, "b*a", " (float32)")
    expect(page.locator("#report h1")).to_have_text("b*a")


def test_an_edited_form_does_not_pass_for_the_result_beneath_it(page, servers):
    page.goto(servers())
    compile_pattern(page, "a*b")
    download = page.get_by_role("button", name="Download the model")
    expect(download).to_be_enabled()
    page.get_by_label("Regular expression").fill("b*")
    expect(download).to_be_disabled()
    page.get_by_role("button", name="put the form back").click()
    describes(page, "a*b")
    expect(download).to_be_enabled()


def test_a_catalog_entry_is_chosen_again_after_a_reload_and_names_its_download(page, servers):
    id = page.request.post(f"{servers()}/jobs", data={"name": "from-end-1"}).json()["id"]
    page.goto(f"{servers()}/#job={id}")
    assert "from-end-1" in downloaded(page, "Download the model").suggested_filename
    expect(page.get_by_label("Catalog entry")).to_have_value("from-end-1")
    expect(page.locator("#changed")).to_be_hidden()


def test_the_verdict_on_an_earlier_word_never_lands_beside_a_later_one(page, servers):
    page.goto(servers())
    compile_pattern(page, "(ab)*")
    held = []
    page.route("**/trace", lambda route: held.append(route), times=1)
    page.get_by_label("Try a word").fill("ab")
    with page.expect_request("**/trace"):
        page.keyboard.press("Enter")
    expect(page.locator("#run")).to_have_class("busy")
    with page.expect_event("requestfailed"):
        page.get_by_label("Try a word").fill("aba")
    expect(page.locator("#run")).not_to_have_class("busy")
    assert page.locator("#verdict").inner_text() == "" and verdict(page, "aba") == "rejected"


def test_a_job_that_blocks_the_next_is_shown_and_a_double_click_makes_one(page, servers):
    page.goto(servers())
    page.get_by_label("Regular expression").fill(
        "H*"
    )  # the test server holds a job with H in its second stage
    page.get_by_role("button", name="Compile").dblclick()
    expect(page.locator("#status")).to_contain_text("Running: decompose")
    assert states(page) == ["done", "running", "waiting", "waiting"]
    compile_pattern(page, "x*y")
    expect(page.locator("#status")).to_contain_text("Waiting for a worker")
    expect(page.locator("#blockers")).to_contain_text("H*")
    compile_pattern(page, "H*")
    expect(page.locator("#status")).to_contain_text("Running: decompose")
    assert [job["title"] for job in page.request.get(f"{servers()}/jobs").json()].count("H*") == 1
    page.go_back()
    page.locator("#blockers").get_by_role("button", name="Stop H*").click()
    assert verdict(page, "xy") == "accepted"
    expect(page.locator("#jobs li", has_text="H*")).to_contain_text("cancelled")


def test_every_job_can_be_reached_and_a_running_one_stopped(page, servers):
    def post(**keys):
        return page.request.post(f"{servers()}/jobs", data=keys).json()["id"]

    post(regex="m+n")
    post(regex="H?")
    for _ in range(6):
        page.request.delete(f"{servers()}/jobs/{post(regex='later')}")
    page.goto(servers())
    while not page.request.get(f"{servers()}/jobs?status=running").json():
        page.wait_for_timeout(50)
    page.reload()
    stop, oldest = page.get_by_role("button", name="Stop H?"), page.get_by_role("link", name="m+n")
    expect(stop).to_be_visible()
    expect(oldest).to_be_hidden()
    stop.click()
    page.get_by_role("button", name="Show older jobs").click()
    expect(page.locator("#jobs li", has_text="H?")).to_contain_text("cancelled")
    oldest.click()
    assert verdict(page, "mn") == "accepted"


def test_jobs_that_differ_in_options_differ_in_the_list_and_in_their_downloads(page, servers):
    page.goto(servers())
    names = []
    for dtype in ("float16", "float32"):
        page.get_by_label("Number type").select_option(dtype)
        compile_pattern(page, "o+p")
        expect(page.locator("#jobs li").first).to_have_text(f"o+p{dtype}done")
        names += [downloaded(page, x).suggested_filename for x in ("Download the model", "Save the report")]
    assert [re.sub("-[0-9a-f]{6}-", " ", name) for name in names] == [
        f"o-p-{dtype} {kind}" for dtype in ("float16", "float32") for kind in ("model.zip", "report.html")
    ]


def test_a_slow_download_neither_blocks_nor_passes_for_another_jobs(page, servers):
    page.goto(servers())
    compile_pattern(page, "q+")
    held, stock = [], page.locator("#download-stock")
    page.route("**/stock", lambda route: held.append(route), times=1)
    with page.expect_request("**/stock"):
        stock.click()
    expect(stock).to_have_class("busy")
    compile_pattern(page, "r+")
    expect(page.locator("#report h1")).to_have_text("r+")
    expect(stock).not_to_have_class("busy")
    assert downloaded(page, "Download a stock model").suggested_filename.startswith("r-")
    with page.expect_download() as late:
        held[0].continue_()
    assert late.value.suggested_filename.startswith("q-")


def test_too_large_a_file_is_called_that_and_back_returns_to_the_result(page, servers, tmp_path):
    page.goto(servers())
    compile_pattern(page, "s+")
    expect(page.locator("#report h1")).to_have_text("s+")
    page.get_by_label("File", exact=True).check()
    field = page.get_by_label("Automaton file")
    expect(field).to_have_accessible_description(re.compile("JSON.*JFLAP.*DOT.*CSV"))
    (tmp_path / "large.dot").write_bytes(bytes(6_000_000))
    field.set_input_files(tmp_path / "large.dot")
    page.get_by_role("button", name="Compile").click()
    expect(page.locator("#error")).to_have_text(
        "the file is larger than this service's limit of 4,194,304 bytes"
    )
    page.go_back()
    describes(page, "s+")


def test_on_a_phone_errors_and_results_come_into_view_with_the_focus(page, servers):
    page.set_viewport_size(PHONE)
    page.goto(servers())
    for pattern, part in (("(ab", "#error"), ("(ab)*", "#summary .lead")):
        compile_pattern(page, pattern)
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
        expect(page.locator(":focus")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_polling_outlasts_a_bad_gateway(page, servers):
    page.goto(servers())
    compile_pattern(page, "H+")
    expect(page.locator("#status")).to_contain_text("Running: decompose")
    failing(page, r"/jobs/\w+$", 3)
    expect(page.locator("#status")).to_contain_text("trying again")
    expect(page.locator("#status")).to_contain_text("Running: decompose")
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#status")).to_have_text("Cancelled.")


def test_failed_requests_are_repeated_and_their_errors_go(page, servers):
    failing(page, "/catalog$", 1)
    failing(page, "/report$", 5)
    failing(page, "/jobs$", 1)
    page.goto(servers())
    expect(page.locator("option[value=parity]")).to_have_count(1)
    compile_pattern(page, "(ab)*")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#status")).to_have_text("Done.")
    expect(page.get_by_role("alert")).to_contain_text("502")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#report h1")).to_have_text("(ab)*")
    assert not page.get_by_role("alert").count()
