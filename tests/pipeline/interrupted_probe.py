"""Interrupt the probe job at many points, and print what each left: `kill|full COUNT`.

Each trial is a fork, which saves importing everything again.
"""

import errno
import json
import os
import random
import resource
import shutil
import signal
import sys
from importlib import import_module
from pathlib import Path

from l2atlas import paths
from l2atlas.errors import exit_on_failure
from l2atlas.experiments import load_part
from l2atlas.pipeline.engine.invocation import Invocation
from l2atlas.pipeline.jobs.probe import probe
from l2atlas.pipeline.plan import WorkPlan
from l2atlas.pipeline.state.coverage import coverage_rows
from l2atlas.pipeline.state.stored import sound_header

RAW = Path("results/raw")
WRITING = ("files.py", "jobs/probe.py", "state/attempts.py", "state/receipts.py")
DISK_CALLS = ("open", "os.mkdir", "os.link", "os.rename")
CONFIG = {"experiments": "map", "map": {"lines": 32, "launches": 2, "repeats": 1}}


class PlainRun(Invocation):
    targets, is_main, executes, forces_everything = frozenset(), True, True, False

    def targets_only(self, output):
        return False

    def with_names_as_typed(self, config):
        return config

    def forces(self, rule):
        return False


def planned():
    """The plan, and whether it will measure the map."""
    plan = WorkPlan(CONFIG, PlainRun(None))
    return plan, any(key.experiment == "map" for key in plan.due)


def in_fork(plan, arm=lambda: None):
    """Run the job after `arm()`, and return its exit status."""
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    status = 99  # Anything that would have been a traceback.
    try:
        arm()
        with exit_on_failure():
            settings, receipt = plan.everything.settings["map"], Path("results/receipt.txt")
            probe("map", "0", "default", 0, plan.seeds["probe"], settings, False, receipt)
        status = 0
    except SystemExit as stop:
        status = stop.code
    finally:
        os._exit(status)


def on_each_line(act):
    def trace(frame, event, argument):
        if not frame.f_code.co_filename.startswith(str(paths.PACKAGE)):
            return None
        if event == "line":
            act(f"{frame.f_code.co_filename}:{frame.f_lineno}")
        return trace

    sys.settrace(trace)


def on_each_disk_call(act):
    def audit(event, arguments):
        if event in DISK_CALLS and str(arguments[0]).startswith("results"):
            act(event)

    sys.addaudithook(audit)


def points_passed(watch, plan):
    log = os.open("points.txt", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    assert not in_fork(plan, lambda: watch(lambda at: os.write(log, f"{at}\n".encode())))
    return Path("points.txt").read_text().splitlines()


def from_point(watch, point, act):
    passed = iter(range(sys.maxsize))
    return lambda: watch(lambda _: next(passed) >= point and act())


def kills(count, plan):
    """Half anywhere, and half among the few lines that write."""
    lines = points_passed(on_each_line, plan)
    writing = [i for i, line in enumerate(lines) if line.rpartition(":")[0].endswith(WRITING)]
    rng = random.Random(0)
    points = rng.sample(range(len(lines)), count // 2) + rng.sample(writing, count // 2)
    return [
        from_point(on_each_line, p, lambda: signal.raise_signal(signal.SIGKILL)) for p in points
    ]


def full_disks(count, plan):
    """No room from each call on, and then writes that the kernel cuts short."""

    def no_room():
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    calls = points_passed(on_each_disk_call, plan)
    size = min(path.stat().st_size for path in RAW.rglob("*.parquet"))
    return [from_point(on_each_disk_call, point, no_room) for point in range(len(calls))] + [
        lambda limit=limit: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
        for limit in random.Random(0).sample(range(size - 100), count)
    ]


def trial(arm):
    shutil.rmtree("results")
    shutil.copytree("earlier", "results")
    earlier = {path: path.read_bytes() for path in RAW.rglob("*.parquet")}
    status = in_fork(planned()[0], arm)
    stored = [sound_header(path) for path in RAW.rglob("*.parquet") if path not in earlier]

    plan, measures_again = planned()
    if measures_again:
        assert not in_fork(plan)
    newest = list(plan.list_stored().newest.values())
    return {
        "status": status,
        "stored": len(stored),
        "measures_again": measures_again,
        "earlier_intact": all(path.read_bytes() == content for path, content in earlier.items()),
        "new_files": [p.suffix for p in RAW.rglob("*") if p.is_file() and p not in earlier],
        "coverage": [row["status"] for row in coverage_rows(newest, ["map"], "default", [])],
    }


def main():
    # Import these once, rather than in each fork.
    load_part("map", "probe")
    import_module("scipy.cluster.hierarchy")
    CONFIG["map"]["lines"] += 1
    assert not in_fork(planned()[0])  # An observation with other settings, to be kept.
    CONFIG["map"]["lines"] -= 1
    plan, _ = planned()
    shutil.copytree("results", "earlier")
    faults = {"kill": kills, "full": full_disks}[sys.argv[1]](int(sys.argv[2]), plan)
    Path("trials.json").write_text(json.dumps([trial(arm) for arm in faults]))


if __name__ == "__main__":
    main()
