"""What the workflow does before its first job and after its last."""

import atexit
import logging
import os
import signal
import sys
from contextlib import chdir
from pathlib import Path
from threading import Event
from typing import Any

from l2atlas.errors import InputError, exit_on_failure
from l2atlas.pipeline import closing
from l2atlas.pipeline.engine import after_failure, folder_lock
from l2atlas.pipeline.plan import WorkPlan

_INTERRUPTED = Event()


def on_parse(plan: WorkPlan) -> None:
    if not plan.invocation.runs_handlers:
        return
    atexit.register(_at_exit, plan, Path.cwd())
    if not plan.invocation.is_verbose:
        # Snakemake prints a traceback for each record and log line that a full disk refuses.
        sys.tracebacklimit = 0
        logging.raiseExceptions = False


@exit_on_failure()
def on_start() -> None:
    folder = Path("results").resolve()
    if folder.exists() and not os.access(folder, os.W_OK):
        raise InputError(f"there is work to do, and {folder} is read-only")
    _note_interruption(signal.SIGINT)
    _note_interruption(signal.SIGTERM)


@exit_on_failure()
def on_success(plan: WorkPlan) -> None:
    closing.sum_up(plan)


@exit_on_failure()
def on_error(plan: WorkPlan) -> None:
    after_failure.report_the_rest(plan, _INTERRUPTED.is_set())


def _at_exit(plan: WorkPlan, folder: Path) -> None:
    """Snakemake calls no handler if everything is up to date."""
    try:
        if plan.invocation.had_nothing_to_do:
            with chdir(folder):
                on_success(plan)
    except SystemExit:
        folder_lock.hold(folder).close()
        os._exit(1)  # Python has already chosen its exit status.


def _note_interruption(stop: signal.Signals) -> None:
    """Snakemake calls `onerror` after Ctrl-C or SIGTERM too, when nothing more should be built."""
    if callable(handler := signal.getsignal(stop)):

        def note_and_handle(*arguments: Any) -> None:
            _INTERRUPTED.set()
            handler(*arguments)

        signal.signal(stop, note_and_handle)
