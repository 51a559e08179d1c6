"""The `l2atlas` command. Each subcommand has a module, which imports what it needs when it runs."""

from importlib import import_module
from importlib.util import find_spec

import typer

from l2atlas.errors import exit_on_failure

app = typer.Typer(
    help="Measure how L2 latency differs from SM to SM and slice to slice on an NVIDIA GPU.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.callback()(lambda: None)
for _name in ("run", "devices", "map", "analyze", "compare", "verify"):
    if find_spec(f"{__name__}.{_name}"):
        _module = import_module(f"{__name__}.{_name}")
        app.command(_name, **getattr(_module, "COMMAND_OPTIONS", {}))(_module.command)


def main() -> None:
    with exit_on_failure():
        app(prog_name="l2atlas")
