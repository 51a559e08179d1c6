"""Running the workflow and the command line as a user would, in a scratch copy of the project."""

import csv
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import time
import uuid
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FAKE_GPU = ROOT / "tests" / "fake_gpu" / "modules"
FINISHED_JOB = re.compile(r"Finished jobid: \d+ \(Rule: (\w+)\)")
SMALL_MAP = ("--config", "experiments=map", "map={lines: 128, launches: 2, repeats: 1}")


class Project:
    """A copy of the code, without the shipped observations."""

    def __init__(self, folder):
        self.folder = folder
        for name in ("config", "kernels", "profiles", "seeds", "workflow"):
            shutil.copytree(ROOT / name, folder / name)
        shutil.copy(ROOT / "Snakefile", folder)

    def environment(self, gpu=None, **variables):
        """`gpu` is None for a machine without one, or the settings of fake_gpu/settings.py."""
        env = {k: v for k, v in os.environ.items() if k != "CUDA_VISIBLE_DEVICES"}
        path = [self.folder / "workflow", *filter(None, [env.get("PYTHONPATH")])]
        if gpu is None:
            env["CUDA_VISIBLE_DEVICES"] = ""
        else:
            path = [FAKE_GPU, ROOT, *path]
            env["SYNTHETIC_GPU"] = json.dumps(gpu)
        env["PYTHONPATH"] = os.pathsep.join(map(str, path))
        env.pop("PYTHONDONTWRITEBYTECODE", None)  # Each job would compile the package again.
        env["XDG_CACHE_HOME"] = str(self.folder / ".cache")
        env.setdefault("MPLCONFIGDIR", str(ROOT / ".pytest_cache" / "matplotlib"))
        return env | variables

    def python(self, *arguments, gpu=None, fails=False, stdin="", **variables):
        """Run Python in the project; `.stdout` holds both output streams."""
        done = subprocess.run(
            [sys.executable, *map(str, arguments)],
            cwd=self.folder,
            env=self.environment(gpu, **variables),
            input=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=900,
        )
        assert (done.returncode != 0) == fails, done.stdout
        assert "Traceback" not in done.stdout, done.stdout
        return done

    def snakemake(self, *arguments, config=(), cores=1, **options):
        """The workflow, with only the map, small, unless `config` says otherwise."""
        command = ["-m", "snakemake", "--cores", cores, *arguments]
        command += [*SMALL_MAP, *config]
        return self.python(*command, **options)

    def probe(self, experiment, settings, run="test", **options):
        """One probe of the first GPU, as its rule starts it."""
        return self.python(
            *("-m", "l2atlas.pipeline.jobs", "probe", "--experiment", experiment, "--device", 0),
            *("--run", run, "--repeat", 0, "--seed", 1, "--settings", json.dumps(settings)),
            *("--allow-busy", "false", "--receipt", "receipt.txt"),
            **options,
        )

    def l2atlas(self, *arguments, **options):
        return self.python("-m", "l2atlas", *arguments, **options)

    def raw(self):
        return {p: p.read_bytes() for p in sorted(self.folder.glob("results/raw/**/*.parquet"))}

    def table(self, name):
        with (self.folder / "results" / "tables" / name).open() as file:
            return list(csv.DictReader(file))


def rules_run(done):
    """The rule of each job that finished."""
    return FINISHED_JOB.findall(done.stdout)


def uuid_of(die):
    """Of the synthetic GPU that the setting `dies` calls `die`."""
    return uuid.UUID(bytes=hashlib.md5(die.encode()).digest())


def device_name(die):
    return f"synthetics1-{hashlib.sha256(uuid_of(die).bytes).hexdigest()[:8]}"


def wait_until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
