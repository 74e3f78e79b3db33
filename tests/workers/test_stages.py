"""Any stage may run in a process that has only the job's record."""

import random

import pytest

from synth import api
from synth.algebra.analysis import OTHER_FIELDS
from synth.base.options import Options
from synth.driver.spec import LanguageSpec
from tests.cascade.test_given import random_cascade
from workers.jobs import stages
from workers.jobs.codec import forget_work
from workers.jobs.packing import unpack, unzip_files
from workers.jobs.request import Request


def begun(language, options):
    record = Request(options=options).record(language)
    return record | stages.read(Request.from_record(record), record)


def advanced(record):
    return record | stages.run(Request.from_record(record), record, record["stage"].decode())


def weights_and_cascade(files):
    return {name: content for name, content in files.items() if name != "report.json"}


@pytest.mark.parametrize(
    ("language", "options"),
    [
        (LanguageSpec(regex="(ab)*"), Options(predict="next", layer_norm=True)),
        (LanguageSpec(regex="(a(ab)*b)*"), Options(shallow=True)),
        (LanguageSpec(regex="H(q -> Y(!q S p))", syntax="past-ltl", alphabet="pqr"), Options()),
        *((random_cascade(random.Random(seed)), Options()) for seed in range(3)),
    ],
)
def test_stages_that_share_only_the_record_give_what_compiling_gives(language, options):
    record = begun(language, options)
    while record["status"] != b"done":
        forget_work()
        record = advanced(record)
    expected = api.compile(language, **options.to_json()).files()
    assert weights_and_cascade(unzip_files(record["archive"])) == weights_and_cascade(expected)


def test_one_jobs_work_is_not_taken_for_anothers_with_the_same_language():
    dfa, dtypes = api.to_dfa("(ab)*"), ("float16", "float32")
    records = [begun(dfa, Options(dtype=dtype)) for dtype in dtypes]
    while records[0]["status"] != b"done":
        records = [advanced(record) for record in reversed(records)]
    made = {unzip_files(record["archive"])["model.safetensors"] for record in records}
    assert made == {api.compile(dfa, dtype=dtype).files()["model.safetensors"] for dtype in dtypes}


def test_the_further_classes_start_from_the_job_s_analysis(monkeypatch):
    expected = api.classify("(aa)*").to_json()
    record = begun(LanguageSpec(regex="(aa)*"), Options(period=2))
    while record["status"] != b"done":
        record = advanced(record)
    monkeypatch.setattr("synth.algebra.analysis.list_elements", lambda *_: pytest.fail("analysed again"))
    further = stages.further_classes(Request.from_record(record), record, record["report"])["further"]
    assert unpack(further) == {key: expected[key] for key in OTHER_FIELDS}
