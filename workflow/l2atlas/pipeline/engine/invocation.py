"""What Snakemake was asked to do. Nothing else in the package looks into Snakemake."""

import argparse
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from l2atlas import paths
from l2atlas.errors import ConfigError

_NAME_KEYS = ("run", "exclude", "devices", "nodes", "overview_dies")


@dataclass(frozen=True)
class Invocation:
    workflow: Any

    def check(self) -> None:
        """Refuse what Snakemake accepts and l2atlas would get wrong."""
        if self.workflow.modifier.path_modifier.replace_prefix("results/") != "results/":
            raise ConfigError("as a module it takes no `prefix`; choose a folder with --directory")
        # Snakemake ignores a workflow profile that it cannot find, and runs on this host.
        parser = argparse.ArgumentParser(add_help=False)
        parser.add_argument("--workflow-profile", default="none")
        name = parser.parse_known_args(sys.argv[1:])[0].workflow_profile
        # After --directory, only PWD still names the folder in which Snakemake was started.
        roots = (
            Path(),
            Path(os.environ.get("PWD", ".")),
            Path(self.workflow.main_snakefile).parent,
        )
        places = (root / folder / name for root in roots for folder in ("", "profiles"))
        if self.is_main and name != "none" and not any(place.exists() for place in places):
            known = " and ".join(sorted(path.name for path in paths.PROFILES.glob("*")))
            raise ConfigError(f"there is no workflow profile {name!r}; l2atlas has {known}")

    def with_names_as_typed(self, config: Mapping[str, Any]) -> dict[str, Any]:
        """Snakemake reads the name `1.10` as 1.1, and the die id `12345e12` as 1.2345e16."""
        rewritten = [key for key in _NAME_KEYS if _has_number(config.get(key))]
        settings = self.workflow.config_settings
        typed: dict[str, Any] = {}
        for path in settings.configfiles if rewritten else []:
            typed |= yaml.load(Path(path).read_bytes(), yaml.BaseLoader)
        typed |= dict(argument.split("=", 1) for argument in settings.config_args or [])
        return {**config, **{key: typed[key] for key in rewritten if key in typed}}

    @property
    def is_main(self) -> bool:
        """False inside a cluster's job, which parses the workflow again."""
        return bool(self.workflow.is_main_process)

    @property
    def runs_handlers(self) -> bool:
        """False for a module. Valid only while the Snakefile is parsed."""
        return self.is_main and self.workflow.modifier.parent_modifier is None

    @property
    def is_verbose(self) -> bool:
        return bool(self.workflow.output_settings.verbose)

    @property
    def uses_conda(self) -> bool:
        methods = self.workflow.deployment_settings.deployment_method
        return "CONDA" in {method.name for method in methods}

    # What follows is known only after the Snakefile has been parsed.

    @property
    def targets(self) -> set[str]:
        return {str(target) for target in self.workflow.dag_settings.targets}

    @property
    def outputs(self) -> set[str]:
        """The outputs of all the jobs that the targets need, whether or not they have to run."""
        return {str(path) for job in self.workflow.dag.jobs for path in job.output}

    @property
    def executes(self) -> bool:
        """False for a dry run, and for options that only print."""
        return bool(self.is_main and self.workflow.executor_plugin and not self.workflow.dryrun)

    def targets_only(self, output: str) -> bool:
        """Whether the only target is this file or its rule, which a module may have renamed."""
        rules = (rule.name for rule in self.workflow.rules if output in rule.output)
        return bool(self.targets) and self.targets <= {output, *rules}

    def forces(self, rule: str) -> bool:
        """Whether -R names the rule, perhaps with a module's prefix."""
        return any(str(name).endswith(rule) for name in self.workflow.dag_settings.forcerun)

    @property
    def forces_everything(self) -> bool:
        return bool(self.workflow.dag_settings.forceall)

    @property
    def is_cut_short(self) -> bool:
        """Whether an option such as --until may leave the targets unmade."""
        settings = self.workflow.dag_settings
        return bool(settings.until or settings.omit_from or self.workflow.touch)

    @property
    def had_nothing_to_do(self) -> bool:
        return bool(self.workflow.scheduler and self.executes and not len(self.workflow.dag))

    @property
    def local_cores(self) -> int:
        granted = self.workflow.resource_settings
        return (granted.cores if self.workflow.local_exec else granted.local_cores) or 1


def _has_number(value: Any) -> bool:
    return any(map(_has_number, value)) if isinstance(value, list) else type(value) in (int, float)
