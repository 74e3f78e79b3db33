"""The web page in headless Chromium, against a real server."""

import json
import re
import zipfile

import synth
from synth import views
from synth.base.kinds import Predict
from synth.driver.spec import Syntax
from tests.web.conftest import TOKEN
from tests.web.using import compile_pattern, downloaded, expect, states, verdict

JFLAP = """<?xml version="1.0" encoding="ISO-8859-1"?><structure><type>fa</type><automaton>
<state id="0" name="q0"><initial/><final/></state>
<transition><from>0</from><to>0</to><read>é</read></transition></automaton></structure>"""


def test_from_a_pattern_to_a_model_by_keyboard_alone(page, servers, tmp_path):
    page.goto(servers())
    pattern, syntax, alphabet = ("Tab", "Tab", "ControlOrMeta+a", *"(ab)*+c"), ("Tab", "t"), ("Tab", *"abc")
    complement, dtype, layer_norm = (
        ("Tab", "Tab", "Space"),
        (*["Tab"] * 4, "ArrowDown"),
        ("Tab", "Tab", "Space"),
    )
    for key in (*pattern, *syntax, *alphabet, *complement, *dtype, *layer_norm, "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#report h1")).to_have_text("complement of (ab)*+c")
    assert states(page) == ["done"] * 4
    assert [verdict(page, word) for word in ("abab", "c", "", "ε", "abc")] == ["rejected"] * 4 + ["accepted"]
    expect(page.locator("#trace")).to_contain_text("is accepted by the weights")
    assert verdict(page, "abx") == "rejected"
    expect(page.locator("#trace")).to_contain_text('symbol 3 of the word, "x", is outside the alphabet')
    zipfile.ZipFile(downloaded(page, "Download the model").path()).extractall(tmp_path)
    model = synth.Compiled.load(tmp_path)
    assert model.dfa == synth.to_dfa("(ab)*|c", complement=True)
    assert (model.model.dtype, model.model.layer_norm) == ("float16", True)
    same = views.report(model, title="complement of (ab)*+c").html
    assert downloaded(page, "Save the report").path().read_text("utf-8") == same
    page.reload()
    expect(page.locator("#report h1")).to_have_text("complement of (ab)*+c")


def test_a_language_without_a_model_says_why_and_offers_a_way_out(page, servers):
    page.goto(servers())
    page.get_by_label("Catalog", exact=True).check()
    page.get_by_label("Catalog entry").select_option("parity")
    expect(page.locator("#description")).to_contain_text("even number of 1s")
    page.get_by_role("button", name="Compile").click()
    expect(page.locator("#report .impossible")).to_contain_text("No transformer of this kind exists")
    assert states(page) == ["done", "waiting", "waiting", "waiting"] and not page.get_by_role("alert").count()
    assert page.locator("#report svg").count() == 3 and "--" not in page.locator("main").inner_text()
    assert not page.locator("#download").is_visible() and not page.locator("#trial").is_visible()
    page.get_by_role("button", name="Scratchpad").click()
    expect(page.locator("#word-hint")).to_contain_text("name of the state", use_inner_text=True)
    assert [verdict(page, word) for word in ("1 q1 0 q1 1 q0", "1 q0")] == ["accepted", "rejected"]
    page.go_back()
    page.get_by_role("button", name="Longest word: 20").click()
    assert [verdict(page, "1" * n) for n in (19, 20, 22)] == ["rejected", "accepted", "rejected"]


def test_too_weak_an_attention_offers_the_one_that_is_enough(page, servers):
    page.goto(servers())
    page.get_by_label("Attention").select_option("sharp")
    compile_pattern(page, "(ab)*")
    expect(page.locator("#report .weak")).to_contain_text("too weak")
    page.get_by_role("button", name="Attention: sliding+sharp").click()
    assert verdict(page, "ab") == "accepted"


def test_a_file_in_any_encoding(page, servers):
    page.goto(servers())
    page.get_by_label("File", exact=True).check()
    for encoding, text in (("utf-16", "0 0 é\n0\n"), ("utf-32-be", "0 0 é\n0\n"), ("latin-1", JFLAP)):
        file = {"name": f"é {encoding}.txt", "mimeType": "", "buffer": text.encode(encoding)}
        page.get_by_label("Automaton file").set_input_files(file)
        page.get_by_label("Alphabet").fill("éx")
        page.keyboard.press("Enter")
        expect(page.locator("#report h1")).to_have_text(file["name"])
        assert [verdict(page, word) for word in ("éé", "éx")] == ["accepted", "rejected"]


def test_errors_notes_and_markup_are_shown_as_text(page, servers):
    page.goto(servers())
    compile_pattern(page, "(?P<<b>>a")
    expect(page.get_by_role("alert")).to_contain_text("<b")
    assert page.locator("#error *").count() == 0 and states(page)[0] == "stopped"
    page.get_by_label("Alphabet").fill('<i>"&\\')
    compile_pattern(page, r'<i>"&\\|z')
    expect(page.locator("#report h1")).to_have_text(r'<i>"&\\|z')
    expect(page.locator("#notes")).to_contain_text("the pattern names z")
    assert verdict(page, '<i>"&\\') == "accepted"
    assert page.locator("i").count() == 0 and not page.get_by_role("alert").count()
    page.get_by_label("Alphabet").fill("a")
    compile_pattern(page, "a|<b")
    expect(page.locator("#notes")).to_contain_text("<b")


def test_a_service_with_a_token(page, servers):
    page.goto(servers(TOKEN))
    token = page.get_by_label("This service needs its token")
    expect(token).to_be_focused()
    expect(page.locator("[data-only=regex] .hint:visible")).to_have_count(1)
    token.fill("wrong")
    token.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("did not accept")
    compile_pattern(page, "a*b")
    expect(page.get_by_role("alert")).to_contain_text("Enter the token first")
    expect(token).to_be_focused()
    token.fill(TOKEN)
    token.press("Enter")
    assert verdict(page, "aab") == "accepted"
    assert "model.safetensors" in zipfile.ZipFile(downloaded(page, "Download the model").path()).namelist()
    id = page.url.split("job=")[1][:24]
    for method, path in (("GET", f"jobs/{id}/report"), ("POST", f"jobs/{id}/trace"), ("POST", "uploads")):
        assert page.request.fetch(f"{servers(TOKEN)}/{path}", method=method).status == 401
    assert TOKEN not in page.url


def test_the_routes_name_what_is_wrong(page, servers):
    url, request = servers(), page.request
    id = request.post(f"{url}/uploads?file_name=../my.txt", data=b"\xff\x01\x02").json()["id"]
    page.goto(f"{url}/#job={id}")
    expect(page.get_by_role("alert")).to_contain_text("my.txt, line 1: the byte 0xff")
    answers = [
        (request.get(f"{url}/jobs/{id}/report"), 422, "0xff"),
        (request.get(f"{url}/jobs/{'0' * 24}/report"), 404, "no job"),
        (request.post(f"{url}/uploads?dtype=int8", data=b"0"), 422, "dtype must be"),
        (request.post(f"{url}/jobs/{id}/trace", data={"word": 1}), 422, "word"),
        (request.post(f"{url}/jobs/{id}/trace", data={"word": "a" * 100_001}), 422, "synth run"),
    ]
    for answer, status, said in answers:
        assert (answer.status, said in answer.json()["error"]) == (status, True)


def test_the_form_offers_every_syntax_and_output_and_explains_its_controls(page, servers):
    page.goto(servers())
    for label, kind in (("Syntax", Syntax), ("Output", Predict)):
        options = page.get_by_label(label).locator("option").all()
        assert [option.get_attribute("value") for option in options] == list(kind)
    for field in page.locator(".options input:visible, .options select:visible").all():
        expect(field).to_have_accessible_description(re.compile(r"\w+ \w+"))
    expect(page.locator("option[value=parity]")).to_contain_text("even number of 1s")


def test_a_formula_with_next_symbols_and_a_stock_download(page, servers):
    page.goto(servers())
    page.get_by_label("Syntax").select_option("ltl")
    page.get_by_label("Output").select_option("next")
    page.get_by_label("Shallow").check()
    compile_pattern(page, "G (a -> X b)")
    expect(page.locator("#summary")).to_contain_text("which symbols can come next")
    assert [verdict(page, word) for word in ("aa", "ab", "aba")] == [
        "nothing can come next",
        "can come next: a, b, or the end of the word",
        "can come next: b",
    ]
    expect(page.locator("#verdict")).to_have_attribute("data-tone", "")
    expect(page.locator("#trial")).not_to_contain_text("rejected")
    expect(page.locator("#downloads")).to_contain_text("AutoModelForCausalLM")
    stock = zipfile.ZipFile(downloaded(page, "Download a stock model").path())
    assert "README.md" in stock.namelist() and not [x for x in stock.namelist() if x.endswith(".py")]
    assert json.loads(stock.read("config.json"))["architectures"][0].endswith("ForCausalLM")


def test_a_past_formula_over_propositions_reversed(page, servers):
    page.goto(servers())
    page.get_by_label("Syntax").select_option("past-ltl")
    page.get_by_label("Propositions").check()
    page.get_by_label("Reverse").check()
    compile_pattern(page, "p & Y q")
    assert [verdict(page, word) for word in ("{p,q} {q} {}", "{q} {p}")] == ["accepted", "rejected"]


def test_a_file_s_format_and_start_state(page, servers):
    page.goto(servers())
    page.get_by_label("File", exact=True).check()
    file = {"name": "xy.txt", "mimeType": "", "buffer": b"0 1 x\n1 2 y\n2\n"}
    page.get_by_label("Automaton file").set_input_files(file)
    page.get_by_label("Format").select_option("json")
    page.get_by_label("Start state").fill("1")
    page.keyboard.press("Enter")
    expect(page.locator("#error")).to_contain_text("not valid JSON")
    page.get_by_label("Format").select_option("att")
    page.get_by_role("button", name="Compile").click()
    assert [verdict(page, word) for word in ("y", "xy")] == ["accepted", "rejected"]


def test_a_machine_with_labels(page, servers):
    machine = {"states": ["off", "on"], "input_symbols": ["0", "1"], "initial_state": "off"}
    machine["transitions"] = {state: {"0": "off", "1": "on"} for state in machine["states"]}
    machine["outputs"] = {"off": "dark", "on": "bright"}
    page.goto(servers())
    page.get_by_label("File", exact=True).check()
    file = {"name": "lamp.json", "mimeType": "", "buffer": json.dumps(machine).encode()}
    page.get_by_label("Automaton file").set_input_files(file)
    page.get_by_role("button", name="Compile").click()
    expect(page.locator("#error")).to_contain_text("“Output: labels”")
    page.get_by_label("Output").select_option("labels")
    page.get_by_role("button", name="Compile").click()
    assert [verdict(page, word) for word in ("01", "10")] == ["bright", "dark"]


def test_messages_name_controls_and_no_flags(page, servers):
    page.goto(servers())
    page.get_by_label("Syntax").select_option("textbook")
    compile_pattern(page, "Σ*a")
    expect(page.locator("#notes")).to_contain_text("“Alphabet” gives others")
    page.get_by_label("Syntax").select_option("python")
    compile_pattern(page, "a{30000}")
    expect(page.locator("#error")).to_contain_text("whoever starts the service can raise it")
    assert "--" not in page.locator("main").inner_text()


def test_a_pattern_that_is_plainly_something_else_is_asked_about(page, servers):
    page.goto(servers())
    before, choices = page.request.get(f"{servers()}/jobs").json(), page.locator("#question button")
    compile_pattern(page, "dyck-1")
    expect(page.locator("#question")).to_be_focused()
    assert page.request.get(f"{servers()}/jobs").json() == before
    choices.first.click()
    assert verdict(page, "abab") == "accepted"
    page.get_by_label("Pattern or formula").check()
    compile_pattern(page, "G(a -> F b)")
    choices.first.click()
    expect(page.get_by_label("Syntax")).to_have_value("ltl")
    assert [verdict(page, word) for word in ("aab", "ba")] == ["accepted", "rejected"]
    page.get_by_label("Syntax").select_option("python")
    compile_pattern(page, "(a+b)*")
    choices.last.click()
    assert [verdict(page, word) for word in ("aab", "b")] == ["accepted", "rejected"]


def test_a_refusal_offers_a_period_and_a_classification_builds_no_model(page, servers):
    page.goto(servers())
    page.get_by_label("Regular expression").fill("(aa)*")
    page.get_by_role("button", name="Classify").click()
    expect(page.locator("#status")).to_have_text("Classified.")
    expect(page.locator("#report")).to_contain_text("C-RASP")
    assert not page.locator("#download").is_visible() and not page.locator("#trial").is_visible()
    page.get_by_role("button", name="Compile").click()
    expect(page.locator("#status")).to_contain_text("no such transformer exists")
    page.get_by_role("button", name="Period: 2").click()
    assert [verdict(page, "a" * n) for n in (6, 7)] == ["accepted", "rejected"]
    expect(page.locator("#variant")).to_have_text("period 2")
