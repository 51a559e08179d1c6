"""`python -m l2atlas.pipeline.jobs JOB --PARAMETER VALUE...` calls the function of a job."""

import argparse
import gc
import json
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any, get_args, get_origin, get_type_hints

from l2atlas.errors import exit_on_failure


def _parse(job: Callable[..., None], arguments: Sequence[str]) -> dict[str, Any]:
    """Each parameter is an option. A list is given as words, and a dict or a bool as JSON."""
    parser = argparse.ArgumentParser(job.__name__, description=job.__doc__)
    for name, kind in get_type_hints(job).items():
        option = f"--{name.replace('_', '-')}"
        if get_origin(kind) is list:
            parser.add_argument(option, type=get_args(kind)[0], nargs="*", required=True)
        elif name != "return":
            is_json = kind is bool or get_origin(kind) is dict
            parser.add_argument(option, type=json.loads if is_json else kind, required=True)
    return vars(parser.parse_args(arguments))


# A job is short, and most of its objects come from imports. Searching them for cycles, at the
# default rate and once more at exit, would take a fifth of a small job's time.
gc.set_threshold(100_000)
with exit_on_failure():
    job = getattr(import_module(f"l2atlas.pipeline.jobs.{sys.argv[1]}"), sys.argv[1])
    job(**_parse(job, sys.argv[2:]))
gc.freeze()
