import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from synth.base.allowance import Allowance
from synth.base.errors import InexpressibleError, InputError, LimitError, SynthError
from synth.base.progress import advance
from synth.system.isolation import Child, CrashError
from tests import faults

FAULTS = {
    "hang": (
        faults.hang_in_compiled_code,
        (),
        Allowance(seconds=0.2),
        LimitError,
        "0.2 seconds.*--max-seconds",
    ),
    "chatter": (faults.chatter, (), Allowance(seconds=0.2), LimitError, "--max-seconds"),
    "flood": (faults.flood, (150,), Allowance(memory=100), LimitError, "100 MiB.*--max-memory"),
    "no memory left": (faults.run_out_of_memory, (), Allowance(), LimitError, "out of memory"),
    "signal": (faults.crash, (), Allowance(), CrashError, "signal 9"),
    "exit": (os._exit, (7,), Allowance(), CrashError, "exited with 7"),
    "bad input": (faults.refuse, (), Allowance(), InputError, "^bad input at line 3$"),
    "bug": (divmod, (1, 0), Allowance(), SynthError, "internal error: ZeroDivisionError"),
}


@pytest.fixture(scope="module")
def child():
    with Child() as child:
        yield child


@pytest.mark.parametrize(
    ("function", "arguments", "allowance", "kind", "message"), FAULTS.values(), ids=FAULTS
)
def test_a_fault_costs_only_its_own_call(child, function, arguments, allowance, kind, message):
    with pytest.raises(SynthError, match=message) as caught:
        child.call(function, *arguments, allowance=allowance)
    assert type(caught.value) is kind
    assert child.call(pow, 2, 5) == 32


def test_an_error_keeps_its_report(child):
    with pytest.raises(InexpressibleError) as caught:
        child.call(faults.answer_no)
    assert caught.value.report == {"states": 2}


def test_one_process_serves_many_calls_with_one_thread_for_blas(child):
    assert child.call(os.getpid) == child.call(os.getpid) == child.pid != os.getpid()
    assert child.call(os.getenv, "OPENBLAS_NUM_THREADS") == "1"


def test_progress_arrives_in_order_and_prints_do_not(capfd):
    heard = []
    with Child() as child:
        assert child.call(faults.count_to, 250, progress=heard.append) == 250
    assert heard == [str(number) for number in range(1, 251)]
    assert capfd.readouterr().out == ""


def test_large_values_pass_both_ways(child):
    assert child.call(bytes.upper, b"a" * 5_000_000) == b"A" * 5_000_000


def test_a_call_can_be_polled_and_killed(child):
    child.start(time.sleep, 600)
    assert not child.poll(0.05)
    child.kill()
    with pytest.raises(CrashError):
        child.result()
    assert child.call(abs, -1) == 1


def test_an_abandoned_call_never_answers_the_next(child):
    child.start(abs, -1)
    assert child.call(abs, -2) == 2


def test_a_death_between_calls_is_not_blamed_on_the_next(child):
    child.call(abs, 0)
    child.kill()
    assert child.call(abs, -3) == 3


def test_what_one_call_leaks_is_not_charged_to_the_next(child):
    child.call(faults.leak, 150)
    assert child.call(time.sleep, 0.15, allowance=Allowance(memory=100)) is None


def test_the_child_outlives_the_thread_that_started_it():
    with Child() as child:
        with ThreadPoolExecutor(1) as pool:
            pid = pool.submit(child.call, os.getpid).result()
        child.call(time.sleep, 0.1)
        assert child.pid == pid


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_daemonic_process_can_have_a_child():
    parent = multiprocessing.get_context("fork").Process(
        target=lambda: os._exit(Child().call(pow, 2, 5)), daemon=True
    )
    parent.start()
    parent.join()
    assert parent.exitcode == 32


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the child must first release the GIL")
def test_a_busy_child_of_an_unguarded_script_dies_with_it(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        f"import sys; sys.path.insert(0, {str(Path(__file__).parents[1])!r})\n"
        "from synth.system.isolation import Child\nfrom tests import faults\nchild = Child()\n"
        "child.call(faults.hang_in_compiled_code, progress=lambda text: print(child.pid, flush=True))\n"
    )
    with subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE) as parent:
        pid = int(parent.stdout.readline())
        parent.kill()
    try:
        faults.wait_until(lambda: faults.is_gone(pid), 20)
    finally:
        if not faults.is_gone(pid):
            os.kill(pid, 9)


@pytest.mark.parametrize(
    "given", [{"seconds": 0}, {"seconds": float("nan")}, {"memory": -1}, {"memory": "1"}]
)
def test_a_senseless_allowance_names_its_option(given):
    with pytest.raises(InputError, match=f"--max-{next(iter(given))}"):
        Allowance(**given)


def test_a_process_that_froze_while_idle_is_replaced():
    with Child() as child:
        frozen = child.call(os.getpid)
        os.kill(frozen, signal.SIGSTOP)
        # The request is larger than a pipe holds, so that sending it to the frozen process would block.
        assert child.call(len, bytes(2**22)) == 2**22
        assert faults.is_gone(frozen)


def test_time_spent_in_earlier_calls_counts():
    with Child() as child:
        child.start(time.sleep, 60, allowance=Allowance(seconds=100), spent=99.9)
        with pytest.raises(LimitError, match="100 seconds"):
            child.result()


def test_the_parent_learns_how_far_a_call_is():
    with Child() as child:
        child.call(advance, "layer 3 of 4")
        assert child.detail == "layer 3 of 4"
