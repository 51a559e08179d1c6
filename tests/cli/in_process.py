"""The `l2atlas` command in the test's own process, where an error stays an exception."""

from typer.testing import CliRunner

from l2atlas.cli import app


def l2atlas(*arguments, stdin=None):
    return CliRunner().invoke(app, list(map(str, arguments)), input=stdin, catch_exceptions=False)
