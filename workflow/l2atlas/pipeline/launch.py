"""Run a job in the invocation's fork server, or in this process if there is none.

    python -m l2atlas.pipeline.launch JOB[:EXPERIMENT] ARGUMENTS...

Every job starts this module, so it imports next to nothing.
"""

import json
import os
import runpy
import socket
import sys

ADDRESS_VARIABLE = "L2ATLAS_FORK_SERVER"
STREAMS = (0, 1, 2)


def run_here(job: str, arguments: list[str]) -> None:
    module = f"l2atlas.pipeline.{job.partition(':')[0]}"
    sys.argv[1:] = arguments
    sys.modules.pop(module, None)  # If the server has imported it, runpy would warn.
    runpy.run_module(module, run_name="__main__", alter_sys=True)


def _run_in_server(server: socket.socket, job: str, arguments: list[str]) -> int:
    request = {
        "job": job,
        "arguments": arguments,
        "folder": os.getcwd(),  # noqa: PTH109
        "environment": dict(os.environ),
    }
    try:
        socket.send_fds(server, [b"."], STREAMS)
        server.sendall(json.dumps(request).encode() + b"\n")
        status = server.recv(1)
    except ConnectionError:
        status = b""
    if not status:
        sys.exit(f"l2atlas: error: the job {job} was killed, perhaps for lack of memory")
    return status[0]


def main() -> None:
    job, *arguments = sys.argv[1:]
    try:
        server = socket.socket(socket.AF_UNIX)
        server.connect(os.environ[ADDRESS_VARIABLE])
    except (KeyError, OSError):
        pass
    else:
        sys.exit(_run_in_server(server, job, arguments))
    run_here(job, arguments)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
