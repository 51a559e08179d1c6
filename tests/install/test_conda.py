"""What `--sdm conda` gives a job. Building a real environment would need the network."""

import os
import re
import shlex
import subprocess
import sys
import tomllib

import yaml

from l2atlas.pipeline.engine import commands
from tests.project import ROOT


def test_the_environment_has_what_jobs_import():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    wanted = {need for need in declared if not re.match("snakemake|typer|filelock", need)}
    listed = yaml.safe_load((ROOT / "workflow/envs/l2atlas.yaml").read_text())["dependencies"]
    assert wanted <= {need.replace("matplotlib-base", "matplotlib") for need in listed}


def test_a_job_finds_an_installed_l2atlas_but_not_what_is_beside_it(tmp_path, monkeypatch):
    for name in ("l2atlas", "numpy"):
        (tmp_path / "site" / name).mkdir(parents=True)
        (tmp_path / "site" / name / "__init__.py").touch()
    monkeypatch.setattr(commands.paths, "PACKAGE", tmp_path / "site/l2atlas")
    monkeypatch.setattr(commands.paths, "IN_CHECKOUT", False)
    monkeypatch.setattr(os, "environ", {"PYTHONPATH": str(tmp_path / "site")})
    monkeypatch.chdir(tmp_path)

    def imports(module, in_conda):
        search_path = shlex.split(commands.job_command(in_conda))[0].removeprefix("PYTHONPATH=")
        command = [sys.executable, "-S", "-c", f"import {module}"]
        return subprocess.run(command, env={"PYTHONPATH": search_path}).returncode == 0

    assert imports("l2atlas", in_conda=True)
    assert not imports("numpy", in_conda=True)
    assert imports("numpy", in_conda=False)
