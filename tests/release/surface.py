"""What a release offers to programs, as plain data.

To record a release, build `all` in its checkout with no GPU. Then, with the tests' requirements
installed, save what `python -m tests.release.surface` prints as VERSION.json in this folder.
Beside it goes results-VERSION.tar.xz, with the same kinds of file as the last one.
"""

import csv
import dataclasses
import inspect
import json
import re
import runpy
import sys
import tempfile
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
import typer

from l2atlas import paths
from l2atlas.cli import app
from l2atlas.config import load_config, probe_settings
from l2atlas.experiments import NAMES, describe
from tests.project import Project

RELEASES = {
    path.stem: json.loads(path.read_text()) for path in Path(__file__).parent.glob("*.json")
}

EXAMPLE_DIE = "h100-3dcaa27d"
PUBLIC = {
    "": ("load",),
    "ops": None,  # Its __all__.
    "placement": None,
    "placement.for_triton": ("argument", "claim_share", "my_partition", "owns", "partition_of"),
    "placement.race": ("Race", "Variant", "race"),
    "paths": ("SNAKEFILE",),
    "errors": None,
    "experiments.findings": ("Result", "Findings", "Quantity"),
    "models.sm_classifiers": ("AnyPagesClassifier", "HistogramClassifier", "quarter_means"),
    "gpu.single_loads": ("measure_single_loads",),
}


def parameters(function):
    """`name`, `name=` if it has a default, and `*` before those that only a keyword can give."""
    return [
        f"{'*' * (own.kind == own.KEYWORD_ONLY)}{own.name}{'=' * (own.default is not own.empty)}"
        for own in inspect.signature(function).parameters.values()
    ]


def members(value):
    if inspect.isfunction(value) or inspect.ismethod(value):
        return {"parameters": parameters(value)}
    if not inspect.isclass(value):
        return {}
    if issubclass(value, Exception):
        return {"bases": {base.__name__: {} for base in value.__mro__}}
    fields = dataclasses.fields(value) if dataclasses.is_dataclass(value) else ()
    names = {*dir(value), *(field.name for field in fields)}
    return {n: members(getattr(value, n, None)) for n in sorted(names) if not n.startswith("_")}


def module_named(name):
    """Triton is optional, and signatures can be read without it."""
    if not name.endswith("for_triton"):
        return import_module(name)
    triton = MagicMock(jit=lambda function: function)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "triton", triton)
        patch.setitem(sys.modules, "triton.language", triton.language)
        return SimpleNamespace(**runpy.run_module(name))


def python_names():
    found = {}
    for name, public in PUBLIC.items():
        module = module_named(f"l2atlas.{name}".rstrip("."))
        errors = [own for own in vars(module) if own.endswith("Error")]
        public = public or getattr(module, "__all__", errors)
        found[name] = {own: members(getattr(module, own)) for own in public}
    return found


def keys(value):
    if isinstance(value, list):
        return keys(value[0]) if value else {}
    return {key: keys(own) for key, own in value.items()} if isinstance(value, dict) else {}


def flags():
    return {
        name: {flag: {} for option in command.params for flag in option.opts if flag[0] == "-"}
        for name, command in typer.main.get_command(app).commands.items()
    }


def json_keys(project):
    def printed(*arguments):
        text = project.l2atlas(*arguments, "--json", gpu={"display": True}).stdout
        return keys(json.loads(text[re.search(r"^\{", text, re.MULTILINE).start() :]))

    steps = "".join(f"{n << 20},{250 if n < 24 else 600}\n" for n in range(1, 64))
    (project.folder / "curve.csv").write_text(f"bytes,cycles\n{steps}")
    return {
        "devices": printed("devices"),
        "map": printed("map", "--out", "map.parquet"),
        "analyze a map": printed("analyze", "map.parquet"),
        "analyze a curve": printed("analyze", "curve.csv"),
        "compare": printed("compare", "map.parquet", "map.parquet"),
        "verify": printed("verify", "map.parquet"),
    }


def rules(project):
    listed = project.snakemake("--list-rules", gpu={}).stdout.split()
    kinds = ("probe_", "analyse_", "compare_", "present_")
    top_level = ("all", "artifact", "survey", "inventory", "summarise", "simulators", "report_page")
    top_level += NAMES
    return {name: {} for name in sorted(listed) if name.startswith(kinds) or name in top_level}


def config_keys():
    return keys(load_config().model_dump())


def stored_settings():
    """As text, in which 60 and 60.0 differ."""
    return {
        f"{preset} {name}": json.dumps(probe_settings(config, name), sort_keys=True)
        for preset in ("quick", "default", "paper")
        for config in [load_config({"preset": preset})]
        for name in NAMES
        if describe(name).columns
    }


def outputs(folder):
    """Of `all` on the shipped dies, one of which stands for the others."""
    results = folder / "results"
    others = {path.name for path in paths.SHIPPED.iterdir()} - {EXAMPLE_DIE}
    found = {}
    for path in sorted(results.glob("[fimst]*/**/[!.]*.*")):
        name = path.relative_to(results)
        if others.isdisjoint(name.parts):
            found[str(name)] = {"columns": rows(path)[0]} if path.suffix == ".csv" else {}
    macros = re.findall(r"\\atlas[A-Z]\w*", (results / "tables/macros.tex").read_text())
    return {
        "files": found,
        "quantities": {row[2]: {row[6]: {}} for row in rows(results / "tables/summary.csv")[1:]},
        "macros": {name: {} for name in macros},
    }


def rows(path):
    with path.open(newline="") as file:
        return list(csv.reader(file))


def breaks(released, now, place=""):
    """Keys may be added anywhere, columns at the end, and parameters if they have a default."""
    if isinstance(released, dict):
        for key, own in released.items():
            yield from breaks(own, now[key], f"{place}/{key}") if key in now else [f"{place}/{key}"]
    elif place.endswith("/parameters"):
        if not accepts_calls(released, now):
            yield f"{place}: {released} became {now}"
    elif released != (now[: len(released)] if isinstance(released, list) else now):
        yield f"{place}: {released} became {now}"


def accepts_calls(released, now):
    positional = [name.rstrip("=") for name in released if name[0] != "*"]
    required = {name.strip("*") for name in released if name[-1] != "="}
    return (
        [name.rstrip("=") for name in now[: len(positional)]] == positional
        and {name.strip("*=") for name in released} <= {name.strip("*=") for name in now}
        and {name.strip("*") for name in now if name[-1] != "="} <= required
    )


def broken(part, now):
    return [line for name, own in RELEASES.items() for line in breaks(own[part], now, name)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        copy = Project(Path(scratch) / "project")
        surface = {"json_keys": json_keys(copy), "rules": rules(copy), "outputs": outputs(Path())}
    parts = (python_names, flags, config_keys, stored_settings)
    surface |= {part.__name__: part() for part in parts}
    json.dump(surface, sys.stdout, sort_keys=True, indent=1)
