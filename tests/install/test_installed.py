"""l2atlas outside its checkout. Nothing is downloaded: dependencies come from this environment."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile

import pytest

from tests.project import FAKE_GPU, ROOT, SMALL_MAP, device_name

pytestmark = pytest.mark.xdist_group("install")

PIP = (sys.executable, "-m", "pip")
OFFLINE = ("--quiet", "--no-index", "--no-deps", "--no-build-isolation")
PRIVATE = (
    "results/raw/mine/map.0.parquet",
    "results/inventory/inventory.csv",
    "results/report.html",
    "config/mine.yaml",
    "docs/our notes [old].md",
    "profiles/ours/config.yaml",
    "workflow/l2atlas/job.log",
)
NEW_SOURCE = "workflow/l2atlas/experiments/new/spec.py"


def run(*command, folder, **variables):
    env = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "CUDA_VISIBLE_DEVICES")}
    done = subprocess.run(
        list(map(str, command)), cwd=folder, env=env | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def contents(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A checkout in use, with one shipped die and results of its own."""
    folder = tmp_path_factory.mktemp("source") / "l2atlas"
    clutter = shutil.ignore_patterns(".git", ".venv", ".snakemake", ".*_cache", "results", "dist")
    shutil.copytree(ROOT, folder, ignore=clutter)
    die = min(ROOT.glob("results/raw/shipped/*/default/map.*")).parents[1]
    shutil.copytree(die, folder / die.relative_to(ROOT))
    author = ("-c", "user.name=test", "-c", "user.email=test@example.com")
    for arguments in (("init",), ("add", "."), (*author, "commit", "-m", "Test")):
        run("git", *arguments, folder=folder)
    for name in (*PRIVATE, NEW_SOURCE):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


@pytest.fixture(scope="module")
def wheel(source):
    """By way of the sdist, as `python -m build` makes it."""
    run(sys.executable, "-m", "build", "--no-isolation", "-o", source.parent, folder=source)
    return next(source.parent.glob("*.whl"))


def test_the_wheel_has_the_project_and_only_the_shipped_results(source, wheel):
    carried = {name.removeprefix("l2atlas/_project/") for name in zipfile.ZipFile(wheel).namelist()}
    needed = ("Snakefile", "*.cff", "kernels/*", "seeds/*", "config/experiments/*", "examples/*.*")
    needed += ("profiles/default/*", "profiles/slurm/*", "hatch_build.py")
    for path in (path for pattern in needed for path in source.glob(pattern)):
        assert str(path.relative_to(source)) in carried or path.is_dir()
    assert {"config/reference.csv", "config/figures.ttf", "config/figures.mplstyle"} <= carried
    shipped = {str(p.relative_to(source)) for p in source.glob("results/raw/shipped/**/*.*")}
    assert {name for name in carried if name.startswith("results/")} == shipped != set()


def test_a_build_packs_new_sources_and_no_other_untracked_file(source, wheel, tmp_path):
    run(*PIP, "wheel", *OFFLINE, source, folder=tmp_path)
    with tarfile.open(next(source.parent.glob("*.tar.gz"))) as sdist:
        listings = [sdist.getnames(), zipfile.ZipFile(tmp_path / wheel.name).namelist()]
    for packed in map("\n".join, listings):
        names = (*PRIVATE, NEW_SOURCE)
        assert [name for name in names if name.removeprefix("workflow/") in packed] == [NEW_SOURCE]


def test_a_checkout_that_git_cannot_read_builds_no_wheel(source, tmp_path):
    with pytest.raises(AssertionError, match="not a git repository"):
        run(*PIP, "wheel", *OFFLINE, source, folder=tmp_path, GIT_DIR=str(tmp_path))


def test_the_wheel_measures_reports_and_packs(wheel, tmp_path):
    site, work = tmp_path / "my site", tmp_path / "my work"
    work.mkdir()
    run(*PIP, "install", *OFFLINE, "--target", site, wheel, folder=work)
    installed = contents(site)
    variables = {
        "PYTHONPATH": os.pathsep.join(map(str, (FAKE_GPU, site, ROOT))),
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
    }
    run(site / "bin/l2atlas", "run", "all", "artifact", *SMALL_MAP, folder=work, **variables)
    summary = (work / "results/tables/summary.csv").read_text()
    assert device_name("a") in summary
    assert ",shipped" in summary
    assert contents(site) == installed

    with tarfile.open(work / "results/l2atlas-artifact.tar.gz") as tar:
        assert not [name for name in tar.getnames() if "inventory/" in name or "_project" in name]
    run("tar", "xzf", tar.name, folder=tmp_path)
    unpacked = tmp_path / "l2atlas-artifact"
    (unpacked / "results/tables/summary.csv").unlink()
    again = ("-m", "snakemake", "-c1", "summarise", "--configfile", "artifact-config.yaml")
    run(sys.executable, *again, folder=unpacked)
    assert (unpacked / "results/tables/summary.csv").read_text() == summary
    assert not (unpacked / "config/mine.yaml").exists()
    assert (unpacked / "docs/install.md").exists()


def test_an_install_from_git_has_the_shipped_dies(source, tmp_path):
    site, work = tmp_path / "my site", tmp_path / "my work"
    work.mkdir()
    documented = re.search(r"pip install '(.* @ git.*)'", (ROOT / "docs/install.md").read_text())[1]
    requirement = documented.replace("/path/to/l2atlas", str(source))
    run(*PIP, "install", *OFFLINE, "--target", site, requirement, folder=work)
    variables = {"PYTHONPATH": str(site), "CUDA_VISIBLE_DEVICES": ""}
    plan = run(
        site / "bin/l2atlas", "run", "-np", *SMALL_MAP, "--", "all", folder=work, **variables
    )
    (die,) = (source / "results/raw/shipped").iterdir()
    assert f"{site}/l2atlas/_project/results/raw/shipped/{die.name}/default/map" in plan


def test_the_workflow_is_a_module(project, tmp_path):
    (tmp_path / "Snakefile").write_text(
        "from l2atlas.paths import SNAKEFILE\n"
        "module atlas:\n"
        "    snakefile: str(SNAKEFILE)\n"
        "    config: {'experiments': 'map', 'map': {'lines': 128, 'repeats': 1}}\n"
        "use rule * from atlas as atlas_*\n"
        "rule mine:\n"
        "    input: 'results/tables/summary.csv'\n"
        "    output: 'slices.txt'\n"
        "    shell: 'grep ,slices, {input[0]} > {output}'\n"
    )
    command = (sys.executable, "-m", "snakemake", "-c1", "mine", "--config", "not_ours=1")
    run(*command, folder=tmp_path, **project.environment(gpu={}))
    assert f"{device_name('a')},default,slices,8" in (tmp_path / "slices.txt").read_text()


def test_a_module_with_a_prefix_is_refused(project):
    (project.folder / "mine.smk").write_text(
        "module atlas:\n    snakefile: 'Snakefile'\n    prefix: 'sub'\nuse rule * from atlas\n"
    )
    assert "no `prefix`" in project.snakemake("-n", "-s", "mine.smk", fails=True).stdout


def test_a_modules_artifact_measures_nothing(project):
    (project.folder / "mine.smk").write_text(
        "module atlas:\n    snakefile: 'Snakefile'\n    config: config\n"
        "use rule * from atlas as atlas_*\n"
    )
    said = project.snakemake("-n", "-s", "mine.smk", "atlas_artifact", gpu={}).stdout
    assert "atlas_summarise" in said
    assert "atlas_probe_map" not in said
