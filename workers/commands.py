"""The service's commands, which join `synth` through an entry point. Each imports what it needs itself."""

import functools
import inspect
import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from synth.base.allowance import Allowance
from synth.base.errors import InputError, ServiceError
from synth.base.limits import Limits
from synth.base.options import Options
from synth.cli.console import note, print_json
from synth.cli.groups import AsJson, Force, NoReuse, grouped
from synth.driver.spec import LanguageSpec
from workers.http.access import Access

if TYPE_CHECKING:
    from workers.client import Client
    from workers.jobs.job import Job

_Id = Annotated[str, typer.Argument(metavar="ID", help="What `submit` printed.", show_default=False)]
_Processes = Annotated[
    int | None,
    typer.Option(
        "--jobs", "-j", "--concurrency", metavar="N", help="Jobs at a time. By default one a processor."
    ),
]
_SECONDS = typer.Option("--max-seconds", metavar="N", help="Most time for a job.", rich_help_panel="Limits")
_MEMORY = typer.Option("--max-memory", metavar="MIB", help="Most memory for a job.", rich_help_panel="Limits")


def register(app: typer.Typer) -> None:
    """Add the commands to the command line."""
    app.command("submit", rich_help_panel="Service")(_with_batch_scratchpad(grouped(submit)))
    for command in (status, result, cancel, jobs, worker, serve):
        app.command(command.__name__, rich_help_panel="Service")(grouped(command))


def _with_batch_scratchpad(command: Callable[..., None]) -> Callable[..., None]:
    """Let `--scratchpad`, which is an option of the language, apply to every input of `--batch` too."""

    @functools.wraps(command)
    def run(language_scratchpad: bool, **given: Any) -> None:
        of_language = language_scratchpad and given["batch"] is None
        command(**given, language_scratchpad=of_language, batch_scratchpad=language_scratchpad)

    options = [x for x in inspect.signature(command).parameters.values() if x.name != "batch_scratchpad"]
    run.__signature__ = inspect.Signature(options)  # type: ignore[attr-defined]
    return run


def _connect() -> "Client":
    from workers.client import Client

    return Client()


def submit(
    language: LanguageSpec | None,
    options: Options,
    limits: Limits,
    batch: Annotated[
        Path | None, typer.Option(metavar="INPUT", help="A JSON Lines file, or a folder of automata.")
    ] = None,
    classify_only: Annotated[bool, typer.Option("--classify-only", help="Ask for no model.")] = False,
    max_seconds: Annotated[float | None, _SECONDS] = None,
    max_memory: Annotated[int | None, _MEMORY] = None,
    no_reuse: NoReuse = False,
    idempotency_key: Annotated[
        str | None, typer.Option(metavar="KEY", help="A second submit with this key makes no second job.")
    ] = None,
    as_json: AsJson = False,
    batch_scratchpad: bool = False,
) -> None:
    """Queue a language, or a batch, on the broker, and print an id for each."""
    if (language is None) == (batch is None):
        raise InputError("name either a language (a pattern, --file or --name) or --batch INPUT")
    from workers.client import Client
    from workers.redis.backend import RedisBackend
    from workers.settings import Settings

    ids: list[str] = []
    how: dict[str, Any] = {
        "reuse": not no_reuse,
        "classify_only": classify_only,
        "idempotency_key": idempotency_key,
    }

    def accepted(id: str) -> None:
        ids.append(id)
        if not as_json:
            print(id, flush=True)

    backend = RedisBackend(Settings.from_environment())
    with Client(backend, max_seconds=max_seconds, max_memory=max_memory) as client:
        idle = not backend.reach().workers
        try:
            if batch is not None:
                client.submit_batch(
                    batch, options, limits, scratchpad=batch_scratchpad, accepted=accepted, **how
                )
            elif language is not None:
                accepted(client.submit(language, options, limits, **how))
        except ServiceError:
            if ids:
                note(f"note: the first {len(ids):,} inputs were queued" + as_json * f": {' '.join(ids)}")
            raise
    if as_json:
        print_json({"ids": ids} if batch is not None else {"id": ids[0], "ids": ids})
    if idle:
        note("note: no worker is running; jobs wait until you start one with `synth worker`")


def _line(job: "Job") -> str:
    """Return a job's status for people: `running (check)`, `done`, `done (no model)`, `done (NOT PROVED)`."""
    lack = {"proved": None, None: "no model"}.get(job.proof, "NOT PROVED") if job.status == "done" else None
    return f"{job.status} ({job.stage or lack})" if job.stage or lack else job.status


def _show(job: "Job", as_json: bool) -> None:
    if as_json:
        print_json(job.to_json())
    elif job.proof == "unknown":
        print("done: the model is NOT PROVED")
    else:
        more = job.error or job.detail
        print(_line(job) + (f": {more}" if more else ""))


def status(id: _Id, as_json: AsJson = False) -> None:
    """Show a job's status and stage."""
    with _connect() as client:
        _show(client.status(id), as_json)


def result(
    id: _Id,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="DIR", help="Write the model folder here.")
    ] = None,
    wait: Annotated[float, typer.Option(metavar="SECONDS", help="Wait this long for the job to end.")] = 0,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Print a job's report and write its model folder. Exits as `compile` would have."""
    if output is not None:
        from synth.driver.folder import require_free, save_model_folder

        require_free(output, force=force)
    with _connect() as client:
        job = client.status(id, wait)
        for text in job.notes:
            note(f"note: {text}")
        if job.status == "done" and output is not None:
            if job.proof is None:
                raise InputError(f"job {id} only classified its language, so -o has no model to write")
            save_model_folder(output, client.files(id), force=force)
    if job.report is not None and not as_json:
        from synth.algebra.analysis import OTHER_FIELDS
        from synth.cli.summary import describe

        # The lines are those of `classify` for a job that only classified, and otherwise those of `compile`.
        is_classification = job.status == "done" and not job.proof
        shown = {key: x for key, x in job.report.items() if is_classification or key not in OTHER_FIELDS}
        print("\n".join(describe(shown, explain=is_classification)), flush=True)
    job.require_done()
    if as_json:
        print_json(job.report)
    elif output is not None:
        print(f"wrote      {output}")
    elif job.proof:
        note("note: -o DIR writes the model folder")


def cancel(id: _Id, as_json: AsJson = False) -> None:
    """Stop a job. One that has already ended stays as it is."""
    with _connect() as client:
        job = client.cancel(id)
    if job.status != "cancelled":
        note("note: the job had already ended")
    _show(job, as_json)


def jobs(
    status: Annotated[str | None, typer.Option("--status", metavar="STATUS", help="Only these jobs.")] = None,
    limit: Annotated[int | None, typer.Option(metavar="N", help="Only the newest N.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the jobs on the broker, newest first."""
    with _connect() as client:
        found = client.jobs(status, limit)
    if as_json:
        print_json([job.to_json() for job in found])
        return
    for job in found:
        name = (job.label or job.title or "") + (f" ({job.variant})" if job.variant else "")
        submitted = f"{job.submitted.astimezone():%Y-%m-%d %H:%M:%S}"
        print(
            f"{job.id}  {submitted}  {_line(job):23}  {name if name.isprintable() else ascii(name)}".rstrip()
        )
    if not found:
        note("no jobs")


@contextmanager
def _until_stopped() -> Iterator[None]:
    """Log to standard error, and take SIGTERM, like Ctrl-C, as the ordinary way to end."""
    import logging

    from workers.settings import LOG_FORMAT

    def stop(number: int, frame: object) -> None:
        for each in earlier:
            signal.signal(each, signal.SIG_IGN)  # a second signal must not cut the cleaning up short
        raise KeyboardInterrupt

    log, handler = logging.getLogger("synth"), logging.StreamHandler()
    handler.setFormatter(logging.Formatter(LOG_FORMAT))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    earlier = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        with suppress(KeyboardInterrupt):
            for number in earlier:
                signal.signal(number, stop)
            yield
    finally:
        log.removeHandler(handler)
        for number, action in earlier.items():
            signal.signal(number, action)


def worker(
    processes: _Processes = None,
    max_seconds: Annotated[float, _SECONDS] = Allowance.seconds,
    max_memory: Annotated[int, _MEMORY] = Allowance.memory,
    check: Annotated[
        bool, typer.Option("--check", help="Start nothing; exit 0 if a worker on this host takes jobs.")
    ] = False,
) -> None:
    """Run the broker's jobs on Celery processes, until Ctrl-C or SIGTERM."""
    if check:
        from workers.redis.backend import check_worker

        check_worker()
        return
    with _until_stopped():
        from workers.redis.supervisor import run_worker

        run_worker(processes=processes, allowance=Allowance(seconds=max_seconds, memory=max_memory))


def serve(
    limits: Limits,
    port: Annotated[int, typer.Option(metavar="N", help="0 takes a free port.")] = 8000,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Any but loopback needs a token in SYNTH_API_TOKEN.")
    ] = "127.0.0.1",
    processes: _Processes = None,
    max_queue: Annotated[
        int, typer.Option(metavar="N", help="Most unfinished jobs.", rich_help_panel="Limits")
    ] = Access.max_queue,
    max_body_bytes: Annotated[
        int, typer.Option(metavar="N", help="Most bytes in a request.", rich_help_panel="Limits")
    ] = Access.max_body_bytes,
    max_body_seconds: Annotated[
        float,
        typer.Option(
            metavar="N",
            help="Most time to send a request's headers, and then its body.",
            rich_help_panel="Limits",
        ),
    ] = Access.max_body_seconds,
    max_backlog: Annotated[
        int,
        typer.Option(
            metavar="N", help="Most unfinished reports, traces and exports.", rich_help_panel="Limits"
        ),
    ] = Access.max_backlog,
    max_seconds: Annotated[float | None, _SECONDS] = None,
    max_memory: Annotated[int | None, _MEMORY] = None,
) -> None:
    """Offer jobs and the catalog over HTTP. Without SYNTH_BROKER_URL the jobs run on this machine."""
    token = os.environ.get("SYNTH_API_TOKEN") or None
    access = Access(
        token=token,
        max_body_bytes=max_body_bytes,
        max_body_seconds=max_body_seconds,
        max_queue=max_queue,
        max_backlog=max_backlog,
    )
    with _until_stopped():
        from workers.http import server

        server.serve(
            host,
            port,
            access=access,
            limits=limits,
            processes=processes,
            max_seconds=max_seconds,
            max_memory=max_memory,
        )
