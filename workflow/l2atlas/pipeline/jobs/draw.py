"""Draw one die's figures of one experiment."""

from pathlib import Path

from l2atlas.experiments.findings import Result
from l2atlas.pipeline import layout
from l2atlas.report.figures import write_die_figures


def draw(model: Path, borrowed: list[Path]) -> None:
    result = Result.load(model)
    folder = Path(layout.figures(result.experiment), result.device, result.run)
    write_die_figures(result.experiment, result, folder, map(Result.load, borrowed))
