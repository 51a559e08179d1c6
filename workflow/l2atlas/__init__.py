"""Measure how L2 latency differs from SM to SM and slice to slice on an NVIDIA GPU."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import l2atlas.report.results_folder

__version__ = "0.3.0"


def load(
    folder: str | os.PathLike[str] = "results",
) -> "l2atlas.report.results_folder.ResultsFolder":
    """The tables and maps that the workflow wrote to `folder`, as pandas DataFrames."""
    # Imported here because pandas loads slowly. A `from` import would make it an input of all jobs.
    import l2atlas.report.results_folder

    return l2atlas.report.results_folder.ResultsFolder(folder)
