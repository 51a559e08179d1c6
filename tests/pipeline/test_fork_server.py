"""A forked job behaves as a process of its own would."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from l2atlas.pipeline.launch import ADDRESS_VARIABLE
from tests.project import wait_until

JOB = """
import os, sys, time
from l2atlas.pipeline.greeting import WORD

if __name__ == "__main__":
    print(WORD, os.environ["NAME"], os.getcwd(), *sys.argv[2:], sep="|", flush=True)
    exec(sys.argv[1])
"""
INVOCATION = "from l2atlas.pipeline.fork_server import start; print(start(), flush=True); input()"


@pytest.fixture
def jobs(project):
    package = project.folder / "workflow/l2atlas/pipeline"
    (package / "trial.py").write_text(JOB)
    (package / "greeting.py").write_text("WORD = 'hello'")
    return project


@contextmanager
def invocation(project):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, "-c", INVOCATION]
    with subprocess.Popen(command, env=project.environment(), **pipes) as process:
        yield process, process.stdout.readline().strip()
        process.communicate("\n")


def launch(project, address, *arguments):
    return subprocess.Popen(
        [sys.executable, "-m", "l2atlas.pipeline.launch", "trial", *arguments],
        cwd=project.folder,
        env=project.environment(NAME="mine", **{ADDRESS_VARIABLE: address}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def outcome(*arguments):
    job = launch(*arguments)
    return job.communicate(timeout=300)[0], job.returncode


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


def test_a_job_is_the_same_with_and_without_a_server(jobs):
    expected = (f"hello|mine|{jobs.folder}|two words\n", 3)
    with invocation(jobs) as (_, address):
        assert outcome(jobs, address, "sys.exit(3)", "two words") == expected
        parent = outcome(jobs, address, "print(os.getppid())")[0].split()[-1]
        assert int(parent) != os.getpid()
    assert not Path(address).parent.exists()
    for absent in (address, ""):
        assert outcome(jobs, absent, "sys.exit(3)", "two words") == expected


def test_a_job_that_crashes_fails_alone(jobs):
    with invocation(jobs) as (_, address):
        for statement, message in (
            ("1 / 0", "ZeroDivision"),
            ("os.kill(os.getpid(), 9)", "killed"),
        ):
            output, status = outcome(jobs, address, statement)
            assert (message in output, status) == (True, 1)
        assert outcome(jobs, address, "pass")[1] == 0


def test_an_edit_during_the_invocation_is_seen(jobs):
    with invocation(jobs) as (_, address):
        assert outcome(jobs, address, "pass")[0].startswith("hello")
        (jobs.folder / "workflow/l2atlas/pipeline/greeting.py").write_text("WORD = 'goodbye'")
        assert outcome(jobs, address, "pass")[0].startswith("goodbye")


def test_so_is_an_edit_of_a_file_that_was_not_imported_before(jobs):
    package = jobs.folder / "workflow/l2atlas/pipeline"
    with invocation(jobs) as (_, address):
        assert outcome(jobs, address, "pass")[0].startswith("hello")
        (package / "greeting.py").write_text("from l2atlas.pipeline.helper import WORD")
        for word in ("good day", "goodbye, then"):
            (package / "helper.py").write_text(f"WORD = {word!r}")
            assert outcome(jobs, address, "pass")[0].startswith(word)


def test_so_is_an_edit_of_what_the_server_loaded_for_itself(jobs):
    with invocation(jobs) as (_, address):
        with socket.socket(socket.AF_UNIX) as early:  # The server answers once it has started.
            early.connect(address)
            early.shutdown(socket.SHUT_WR)
            early.recv(1)
        with (jobs.folder / "workflow/l2atlas/files.py").open("a") as source:
            source.write("EDITED = True")
        assert outcome(jobs, address, "from l2atlas.files import EDITED")[1] == 0


def test_nothing_outlives_a_kill(jobs):
    with invocation(jobs) as (main, address):
        statement = "print(os.getpid(), os.getppid(), flush=True); time.sleep(600)"
        with launch(jobs, address, statement) as client:
            client.stdout.readline()
            job, server = client.stdout.readline().split()
            assert outcome(jobs, address, "pass")[1] == 0  # Jobs run side by side.
            client.kill()
        wait_until(lambda: has_ended(job))
        main.kill()
        wait_until(lambda: has_ended(server))
    assert not Path(address).parent.exists()
