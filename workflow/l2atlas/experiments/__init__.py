"""The table of experiments. docs/architecture.md says what each folder provides."""

from importlib import import_module
from types import ModuleType

from l2atlas.experiments.shared.spec import Experiment

NAMES = (
    "map",
    "patterns",
    "stability",
    "capacity",
    "line_tag",
    "prefetch",
    "persisting",
    "hierarchy",
    "topology",
    "slice_hash",
    "sets",
    "tlb",
    "bandwidth",
    "sm_identity",
    "die_identity",
    "makespan",
    "locality",
)


def module_name(experiment: str, part: str) -> str:
    return f"{__name__}.{experiment}.{part}"


def load_part(experiment: str, part: str) -> ModuleType:
    """One module of an experiment: `spec`, `probe`, `analysis`, `fleet` or `figures`."""
    return import_module(module_name(experiment, part))


def describe(experiment: str) -> Experiment:
    spec: Experiment = load_part(experiment, "spec").EXPERIMENT
    return spec


def sources(*experiments: str) -> list[str]:
    """The experiments whose observations these read."""
    read = {source for name in experiments for source in describe(name).reads}
    return [name for name in NAMES if name in read]
