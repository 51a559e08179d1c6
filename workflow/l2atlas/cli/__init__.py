"""The `l2atlas` command. Each subcommand has a module, which imports what it needs when it runs."""

import typer

from l2atlas.cli import analyze, check, compare, devices, run, verify
from l2atlas.cli import map as map_
from l2atlas.errors import exit_on_failure

app = typer.Typer(
    help="Measure how L2 latency differs from SM to SM and slice to slice on an NVIDIA GPU.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command("run", context_settings=run.PASS_ARGUMENTS_ON)(run.command)
app.command("devices")(devices.command)
app.command("check", cls=check.Command)(check.command)
app.command("map")(map_.command)
app.command("analyze")(analyze.command)
app.command("compare")(compare.command)
app.command("verify")(verify.command)


def main() -> None:
    with exit_on_failure():
        app(prog_name="l2atlas")
