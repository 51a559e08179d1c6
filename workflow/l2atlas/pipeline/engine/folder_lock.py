"""One invocation at a time in a working folder.

Snakemake takes its lock only after it has planned the jobs, refuses rather than waits, and leaves
the lock behind when it is killed. This one is taken first, and the kernel releases it.
"""

import atexit
import shutil
import socket
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout

from l2atlas.errors import InputError
from l2atlas.progress import say


@cache  # A workflow may use l2atlas as more than one module.
def hold(folder: Path) -> ExitStack:
    """Wait for the folder, and keep others out until the result is closed or this process ends."""
    held = ExitStack()
    atexit.register(held.close)
    state = folder / ".snakemake"
    lock = FileLock(state / "l2atlas.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        say("waiting for another invocation in this folder to end")
        lock.acquire()
    except (NotImplementedError, OSError):
        return held  # Some network file systems have no locks. Snakemake's lock still applies.
    held.callback(lock.release)

    # A lock may hold on this host only, as on Lustre with `localflock`. So each invocation writes
    # its host's name, and then looks for another's.
    holder = state / "l2atlas" / "holders" / socket.gethostname()
    holder.parent.mkdir(parents=True, exist_ok=True)
    holder.touch()
    held.callback(holder.unlink, missing_ok=True)
    if other := next((path for path in holder.parent.iterdir() if path != holder), None):
        raise InputError(
            f"an invocation on the host {other.name} is working in this folder, or was killed in "
            f"it. Wait for it to end; if it has, delete {other}."
        )
    shutil.rmtree(state / "locks", ignore_errors=True)  # Whoever left these has ended.
    return held
