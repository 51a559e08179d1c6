"""A Python that imports each library once, and forks for every job of one invocation.

Importing SciPy, Matplotlib or CuPy takes longer than most jobs. A job is still a process of its
own, with the streams, folder and environment that Snakemake gave to `launch`. The server must never
call CUDA, which does not survive a fork.
The fork server of `multiprocessing` will not do: it serves only the process that started it.
"""

import atexit
import gc
import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

from l2atlas.pipeline.engine import launch

# Snakemake sets these for each job, but the libraries read them only when they are loaded.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_ONE_THREAD["JE_ARROW_MALLOC_CONF"] = "background_thread:false"  # A fork takes no threads along.
_TUNABLES = "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=0x4000000:glibc.malloc.mmap_max=0"
_FEWER_PAGE_FAULTS = {"GLIBC_TUNABLES": _TUNABLES, "ARROW_DEFAULT_MEMORY_POOL": "system"}
_POLL_SECONDS, _CLEAN_UP_SECONDS = 0.005, 1


@cache
def start() -> str:
    """The address of a server that ends with this process, or "" if none can be had."""
    try:
        folder = tempfile.mkdtemp(prefix="l2atlas-")  # Which no other user can enter.
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(address := f"{folder}/jobs")
            listener.listen(socket.SOMAXCONN)
            server = subprocess.Popen(
                [sys.executable, "-m", __name__, str(listener.fileno())],
                stdin=subprocess.PIPE,
                pass_fds=[listener.fileno()],
                env=_FEWER_PAGE_FAULTS | os.environ | _ONE_THREAD,
            )
    except OSError:
        return ""
    atexit.register(server.communicate)  # Waiting also counts its time towards this process.
    return address


def _serve(listener: socket.socket) -> None:
    """Until stdin closes, which it does however the invocation ends."""
    on_ctrl_c = signal.signal(signal.SIGINT, signal.SIG_IGN)  # It is for the jobs.
    clients: dict[int, socket.socket] = {}
    while True:
        ready = select.select([listener, sys.stdin], [], [], _POLL_SECONDS if clients else None)[0]
        _reap(clients, os.WNOHANG)
        if sys.stdin in ready:
            break
        if not ready:
            continue
        connection, _ = listener.accept()
        streams: list[int] = []
        # After a failure here the client finds its connection closed, and says so.
        with connection, suppress(OSError, ValueError):
            streams = socket.recv_fds(connection, 1, len(launch.STREAMS))[1]
            with connection.makefile("rb") as lines:
                request = json.loads(lines.readline())
            _preload(*request["job"])
            gc.freeze()  # Or each job's collector would visit, and so copy, every library.
            if (job := os.fork()) == 0:
                for others in (listener, *clients.values()):
                    others.close()
                signal.signal(signal.SIGINT, on_ctrl_c)
                _become_job(connection, streams, request)
            clients[job] = connection.dup()
        for stream in streams:
            os.close(stream)
    shutil.rmtree(Path(listener.getsockname()).parent, ignore_errors=True)
    listener.close()  # A late client must not wait for an answer.
    _reap(clients, 0)


@cache
def _preload(*job: str) -> None:
    from l2atlas.pipeline.engine import code  # Not before a job needs it.

    with suppress(Exception):  # The job will meet the same error, and has a log for it.
        for module in code.modules_of(*job):
            import_module(module)


def _become_job(connection: socket.socket, streams: list[int], request: dict[str, Any]) -> NoReturn:
    status = 1
    try:
        for stream, standard in zip(streams, launch.STREAMS, strict=True):
            os.dup2(stream, standard)
        os.chdir(request["folder"])
        os.environ.clear()
        os.environ.update(request["environment"])
        threading.Thread(target=_end_with_client, args=[connection], daemon=True).start()
        import_module("l2atlas.pipeline.jobs").run(request["job"][0])
        status = 0
    except SystemExit as stop:
        status = stop.code if isinstance(stop.code, int) else int(stop.code is not None)
    except BaseException:
        traceback.print_exc()
    finally:
        with suppress(OSError):
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(status)


def _end_with_client(connection: socket.socket) -> None:
    """Snakemake stops a job by stopping its command."""
    with suppress(OSError):
        connection.recv(1)
    time.sleep(_CLEAN_UP_SECONDS)  # In case the same signal has reached the job.
    os._exit(1)


def _reap(clients: dict[int, socket.socket], options: int) -> None:
    """A client learns its status only now, when the job's process has let go of the GPU."""
    for job in list(clients):
        ended, status = os.waitpid(job, options)
        if ended:
            with clients.pop(job) as client, suppress(OSError):
                client.send(bytes([os.WEXITSTATUS(status)] if os.WIFEXITED(status) else []))


if __name__ == "__main__":
    gc.set_threshold(50_000)  # A figure makes many small objects.
    _serve(socket.socket(fileno=int(sys.argv[1])))
    os._exit(0)  # Unloading the libraries would take a while.
