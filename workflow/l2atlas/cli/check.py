"""`l2atlas check`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from l2atlas import files
from l2atlas.cli.output import JsonFlag
from l2atlas.errors import GpuError, InputError
from l2atlas.plain import to_json

if TYPE_CHECKING:
    from l2atlas.health.judging import Verdict

_FLEET_TABLE = Path("results/tables/fleet.csv")
_UNKNOWN = 3


class Command(TyperCommand):
    """A misspelt option must not exit with 2, which a monitor would take for a faulty GPU."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except Exception as error:
            if getattr(error, "exit_code", 0):
                error.exit_code = _UNKNOWN  # type: ignore[attr-defined]
            raise


def command(
    device: Annotated[
        str | None, typer.Option(help="A CUDA index, device name or UUID. By default, every GPU.")
    ] = None,
    baseline: Annotated[
        list[Path] | None,
        typer.Option(help="An earlier map from `l2atlas map --out`, or a folder of them."),
    ] = None,
    saved_map: Annotated[
        Path | None, typer.Option("--from", help="Judge this saved map in place of a GPU.")
    ] = None,
    reference: Annotated[
        list[Path] | None,
        typer.Option(help=f"A fleet table of your own dies. By default {_FLEET_TABLE}, if any."),
    ] = None,
    prometheus: Annotated[
        Path | None, typer.Option(help="Also write this file for the textfile collector.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Say whether each GPU is normal. Exits 0 (ok), 1 (warning), 2 (critical) or 3 (unknown)."""
    from l2atlas.health.judging import EXIT_CODES, Finding, Verdict, worst
    from l2atlas.health.prometheus import metrics

    tables = reference or [table for table in (_FLEET_TABLE,) if table.is_file()]
    try:
        verdicts = _check(device, saved_map, baseline or [], tables)
    except Exception as error:  # Any other exit code would blame the GPU.
        verdicts = [Verdict(device or "all", [Finding("error", str(error) or repr(error))])]
    if prometheus:
        try:
            files.replace(prometheus, metrics(verdicts))
        except OSError as error:
            verdicts.append(Verdict("all", [Finding("error", str(error))]))

    status = worst(verdict.status for verdict in verdicts)
    if as_json:
        devices = [
            {"device": v.device, "status": v.status, "findings": v.findings} for v in verdicts
        ]
        print(to_json({"status": status, "devices": devices}), end="")
    else:
        for verdict in verdicts:
            print(f"{verdict.device}: {verdict.status}: {verdict.reason}")
    raise typer.Exit(EXIT_CODES[status])


def _check(
    device: str | None, saved_map: Path | None, baselines: list[Path], tables: list[Path]
) -> list["Verdict"]:
    from l2atlas.health.cards import card_from_file, read_baselines
    from l2atlas.health.judging import judge
    from l2atlas.health.references import read_references

    if saved_map and device:
        raise InputError("--from judges a file, so it cannot be combined with --device")
    references = list(read_references(tables).values())
    judge_card = partial(judge, references=references, baselines=read_baselines(baselines))
    if saved_map:
        return [judge_card(card_from_file(saved_map))]

    from l2atlas.gpu.devices import find_device, visible_devices
    from l2atlas.health.measuring import check_device

    visible = visible_devices()
    if not visible:
        raise GpuError("no GPU is visible")
    chosen = [find_device(visible, device)] if device else visible
    return [check_device(each, judge_card) for each in chosen]
