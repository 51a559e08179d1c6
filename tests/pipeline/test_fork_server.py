"""A forked job behaves as a process of its own would."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from l2atlas.pipeline.engine.launch import ADDRESS_VARIABLE
from tests.project import wait_until

JOB = """
import os, sys, time

def trial(word: str) -> None:
    print(word, os.environ["NAME"], os.getcwd(), sep="|", flush=True)
    exec(os.environ["STATEMENT"])
"""
INVOCATION = """
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)  # The tests may run in the background.
from l2atlas.pipeline.engine.fork_server import start
print(start(), flush=True)
input()
"""


@pytest.fixture
def jobs(project):
    (project.folder / "workflow/l2atlas/pipeline/jobs/trial.py").write_text(JOB)
    (project.folder / "arguments.json").write_text('{"word": "two words", "unused": 1}')
    return project


@contextmanager
def invocation(project):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, "-c", INVOCATION]
    with subprocess.Popen(command, env=project.environment(), **pipes) as process:
        yield process, process.stdout.readline().strip()
        process.communicate("\n")


def launch(project, address, statement):
    variables = {"NAME": "mine", "STATEMENT": statement, ADDRESS_VARIABLE: address}
    with (project.folder / "arguments.json").open() as arguments:
        return subprocess.Popen(
            [sys.executable, "-m", "l2atlas.pipeline.engine.launch", "trial"],
            cwd=project.folder,
            env=project.environment(**variables),
            stdin=arguments,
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
    expected = (f"two words|mine|{jobs.folder}\n", 3)
    with invocation(jobs) as (_, address):
        assert outcome(jobs, address, "sys.exit(3)") == expected
        parent = outcome(jobs, address, "print(os.getppid())")[0].split()[-1]
        assert int(parent) != os.getpid()
    assert not Path(address).parent.exists()
    for absent in (address, ""):
        assert outcome(jobs, absent, "sys.exit(3)") == expected


def test_a_job_that_crashes_fails_alone(jobs):
    with invocation(jobs) as (_, address):
        for statement, message in (
            ("1 / 0", "ZeroDivision"),
            ("os.kill(os.getpid(), 9)", "killed"),
        ):
            output, status = outcome(jobs, address, statement)
            assert (message in output, status) == (True, 1)
        assert outcome(jobs, address, "pass")[1] == 0


def test_a_command_ends_only_after_its_jobs_process(jobs):
    with invocation(jobs) as (_, address):
        job = outcome(jobs, address, "print(os.getpid())")[0].split()[-1]
        assert not Path(f"/proc/{job}").exists()


def test_a_job_cleans_up_after_a_ctrl_c_that_also_ends_its_command(jobs):
    statement = "try: print(os.getpid(), flush=True); time.sleep(600)\nfinally: open('clean', 'w')"
    with invocation(jobs) as (_, address), launch(jobs, address, statement) as client:
        client.stdout.readline()
        job = int(client.stdout.readline())
        client.kill()
        os.kill(job, signal.SIGINT)
        wait_until(lambda: has_ended(job))
    assert (jobs.folder / "clean").exists()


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
