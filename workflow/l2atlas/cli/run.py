"""`l2atlas run`."""

import os
import re
import sys

import typer

from l2atlas import paths

PASS_ARGUMENTS_ON = {"allow_extra_args": True, "ignore_unknown_options": True}

_SETS_CORES = re.compile(r"-[a-zA-Z]*[cj](\d*|all)|--(cores|jobs|profile|workflow-profile)(=.*)?")


def snakemake_command(arguments: list[str]) -> list[str]:
    cores = [] if any(map(_SETS_CORES.fullmatch, arguments)) else ["--cores", "all"]
    snakefile = ["--snakefile", str(paths.SNAKEFILE)]
    return [sys.executable, "-m", "snakemake", *cores, *snakefile, *arguments]


def command(context: typer.Context) -> None:
    """Run the workflow in the current folder. All arguments go to Snakemake.

    `l2atlas run` measures what is missing and builds everything under results/.

    `l2atlas run map --config preset=quick` runs one experiment, briefly.

    `l2atlas run -h` lists Snakemake's options.
    """
    # The parser swallows `--`, which ends a list of --config values.
    given = sys.argv[sys.argv.index("run") + 1 :] if "--" in sys.argv else context.args
    os.execv(sys.executable, snakemake_command(given))
