"""Kills, full disks, busy GPUs and invocations that meet."""

import errno
import json
import os
import signal
import socket
import subprocess
import sys
from unittest.mock import Mock

import pyarrow
import pytest

from l2atlas import files
from l2atlas.errors import exit_on_failure
from l2atlas.observations import store
from tests.planted import partitioned_die
from tests.project import SMALL_MAP, device_name, rules_run, uuid_of, wait_until
from tests.stored_maps import save_map


def trials(project, *arguments):
    project.python("-m", "tests.pipeline.interrupted_probe", *arguments, gpu={"dies": ["faulty"]})
    found = json.loads((project.folder / "trials.json").read_text())
    for trial in found:
        assert trial["earlier_intact"]
        assert trial["measures_again"] == (not trial["stored"])
        assert trial["new_files"] == [".parquet"]
        assert trial["coverage"] == ["measured"]
    assert {trial["stored"] for trial in found} == {0, 1}
    return found


def test_a_kill_at_any_point_loses_nothing(project):
    assert [trial["status"] for trial in trials(project, "kill", 40)] == [-signal.SIGKILL] * 40


def test_a_full_disk_at_any_point_is_an_error_and_loses_nothing(project):
    assert {trial["status"] for trial in trials(project, "full", 8)} == {1}


@pytest.mark.parametrize("room", ["20k", "28k"])
def test_a_disk_too_full_for_snakemake_gets_no_traceback(project, tmp_path, room):
    mount = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    script = f'mount -t tmpfs -o size={room} full "$0" && cd "$0" && exec "$@"'
    if subprocess.run([*mount, script, tmp_path, "true"]).returncode:
        pytest.skip("needs the right to mount a small file system")
    (tmp_path / "full").mkdir()
    command = [*mount, script, tmp_path / "full", sys.executable, "-m", "l2atlas", "run", "survey"]
    done = subprocess.run(command, env=project.environment(), capture_output=True, text=True)
    assert done.returncode == 1
    assert "No space left on device" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("error", [MemoryError, pyarrow.ArrowMemoryError])
def test_lack_of_memory_is_one_line_and_no_damage(tmp_path, monkeypatch, capsys, error):
    path = save_map(tmp_path, partitioned_die(sms=8, slices=4), 0, lines=16)
    monkeypatch.setattr(store.pq, "ParquetFile", Mock(side_effect=error))
    with pytest.raises(SystemExit), exit_on_failure():
        store.read(path)
    assert capsys.readouterr().err.startswith("l2atlas: error: out of memory")


@pytest.fixture
def hold(tmp_path):
    path = tmp_path / "hold"
    path.touch()
    yield path
    path.unlink(missing_ok=True)


def measuring(hold):
    return sorted(path.name.split(".")[1] for path in hold.parent.glob("hold.*"))


class Invocation:
    def __init__(self, project, gpu, *arguments, folder=None, **variables):
        folder = folder or project.folder
        folder.mkdir(exist_ok=True)
        self.log = folder / f"{id(self)}.log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "l2atlas", "run", *arguments, *SMALL_MAP],
                cwd=folder,
                env=project.environment(gpu, **variables),
                stdout=log,
                stderr=log,
                start_new_session=True,
                # A shell starts background jobs with Ctrl-C ignored, which children inherit.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )

    def wait_until(self, condition):
        wait_until(lambda: condition() or self.process.poll() is not None)
        assert condition(), self.stdout

    @property
    def stdout(self):
        return self.log.read_text()

    def finish(self):
        assert self.process.wait(timeout=600) == 0, self.stdout
        return rules_run(self)


def test_visible_gpus_are_measured_at_once(project, hold):
    gpu = {"dies": ["p", "q", "r"], "hold": str(hold)}
    visible = f"GPU-{uuid_of('r')},0"
    run = Invocation(project, gpu, "-c2", "inventory", CUDA_VISIBLE_DEVICES=visible)
    run.wait_until(lambda: measuring(hold) == ["p", "r"])
    hold.unlink()
    assert run.finish().count("probe_map") == 2
    inventory = (project.folder / "results/inventory/inventory.csv").read_text()
    assert f"0000:17:00.0,GPU-{uuid_of('r')}" in inventory


def test_one_core_measures_one_gpu_at_a_time_and_analyses_while_it_waits(project, hold):
    save_map(project.folder / "results/raw", partitioned_die(sms=8, slices=4), 0, lines=64)
    run = Invocation(project, {"dies": ["p", "q"], "hold": str(hold)}, "-c1", "map")
    run.wait_until(lambda: measuring(hold) and "analyse_map" in rules_run(run))
    assert (len(measuring(hold)), run.stdout.count("Measuring map")) == (1, 1)
    hold.unlink()
    assert run.finish().count("probe_map") == 2


def test_two_invocations_share_neither_a_gpu_nor_a_folder(project, hold, tmp_path):
    gpu = {"dies": ["shared"], "hold": str(hold)}
    first = Invocation(project, gpu, "inventory")
    first.wait_until(lambda: measuring(hold))
    same_folder = Invocation(project, gpu, "inventory")
    elsewhere = Invocation(project, gpu, "inventory", folder=tmp_path / "elsewhere")
    same_folder.wait_until(lambda: "waiting for another invocation" in same_folder.stdout)
    elsewhere.wait_until(lambda: "waiting for another l2atlas process" in elsewhere.stdout)
    assert measuring(hold) == ["shared"]
    hold.unlink()
    assert [run.finish().count("probe_map") for run in (first, same_folder, elsewhere)] == [1, 0, 1]
    assert len(project.raw()) == 1


def test_the_run_after_a_killed_one_needs_no_unlocking(project, hold):
    run = Invocation(project, {"dies": ["killed"], "hold": str(hold)}, "inventory")
    run.wait_until(lambda: measuring(hold))
    os.killpg(run.process.pid, signal.SIGKILL)
    run.process.wait()
    assert not project.raw()
    assert "probe_map" in rules_run(project.snakemake("inventory", gpu={"dies": ["killed"]}))
    assert len(project.raw()) == 1


def test_a_lock_that_holds_on_one_host_only_lets_no_other_host_in(project, hold):
    first = Invocation(project, {"dies": ["lustre"], "hold": str(hold)}, "inventory")
    first.wait_until(lambda: measuring(hold))
    locks = sorted((project.folder / ".snakemake/locks").iterdir())
    other_host = (
        "import filelock, socket, snakemake.cli; filelock.FileLock.acquire = lambda *_, **__: 0; "
        "socket.gethostname = lambda: 'login2'; snakemake.cli.main(['-c1', 'inventory'])"
    )
    refusal = project.python("-c", other_host, fails=True).stdout
    assert f"on the host {socket.gethostname()} is working" in refusal
    assert sorted((project.folder / ".snakemake/locks").iterdir()) == locks != []
    hold.unlink()
    first.finish()
    assert not list((project.folder / ".snakemake/l2atlas/holders").iterdir())


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_just_stops(project, hold, stop):
    run = Invocation(project, {"dies": [f"x{stop}", f"y{stop}"], "hold": str(hold)}, "-c1")
    run.wait_until(lambda: measuring(hold))
    os.killpg(run.process.pid, stop)
    assert run.process.wait(timeout=600) != 0
    assert "Traceback" not in run.stdout
    assert not (project.folder / "results/tables").exists()
    assert not list((project.folder / ".snakemake/l2atlas/holders").iterdir())


def test_a_busy_gpu_costs_only_itself(project):
    gpu = {"dies": ["idle", "taken"]}
    options = {"gpu": gpu | {"busy_dies": ["taken"]}, "config": ["experiments=all"]}
    failed = project.snakemake("map", fails=True, **options)
    assert [rule for rule in rules_run(failed) if rule.startswith("present_")] == ["present_map"]
    assert f"not everything was measured on {device_name('taken')}." in failed.stdout
    assert [(row["device"], row["status"]) for row in project.table("coverage.csv")] == [
        (device_name("taken"), "busy"),
        (device_name("idle"), "measured"),
    ]
    assert [row["missing"] for row in project.table("coverage.csv")] == ["map", ""]
    assert [row["device"] for row in project.table("map/sources.csv")] == [device_name("idle")]

    rerun = rules_run(project.snakemake("survey", gpu=gpu))
    assert (rerun.count("probe_map"), rerun.count("analyse_map")) == (1, 1)
    assert {row["status"] for row in project.table("coverage.csv")} == {"measured"}


def test_users_text_is_never_run(project):
    text = "$(touch pwned)`touch pwned`'; touch pwned; \"{x}"
    config = ["nodes=n1", f"exclude={json.dumps([text])}"]
    done = project.snakemake("inventory", config=config, gpu={}, SLURMD_NODENAME="n1")
    assert f"{text!r} matches no observation" in done.stdout
    assert "measure_node" in rules_run(done)
    assert not (project.folder / "pwned").exists()


def test_writing_once_needs_no_hard_links(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "no links on this file system")

    monkeypatch.setattr(os, "link", refuse)
    files.write_once(tmp_path / "a", b"first")
    with pytest.raises(FileExistsError):
        files.write_once(tmp_path / "a", b"second")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"first"]
