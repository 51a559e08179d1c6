"""Measure how L2 latency differs from SM to SM and slice to slice on an NVIDIA GPU."""

import os

TYPE_CHECKING = False  # Every job starts here, and `typing` is slow to import.
if TYPE_CHECKING:
    import l2atlas.report.results_folder

__version__ = "0.2.0"


def load(
    folder: str | os.PathLike[str] = "results",
) -> "l2atlas.report.results_folder.ResultsFolder":
    """The tables and maps that the workflow wrote to `folder`, as pandas DataFrames."""
    # Late, for pandas' sake; and not with `from`, which would make it an input of every job.
    import l2atlas.report.results_folder

    return l2atlas.report.results_folder.ResultsFolder(folder)
