"""Where the project's own files are, in a checkout or inside an installed wheel."""

import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
IN_CHECKOUT = (PACKAGE.parent / "rules" / "common.smk").is_file()

# An editable install also holds a frozen copy of the workflow, so a checkout comes first.
ROOT = PACKAGE.parent.parent if IN_CHECKOUT else PACKAGE / "_project"

SNAKEFILE = ROOT / "Snakefile"
KERNELS = ROOT / "kernels"
INCLUDE = KERNELS / "include"
CONFIG = ROOT / "config"
CLAIMS, HEADLINES = CONFIG / "claims.yaml", CONFIG / "headlines.yaml"
FIGURE_STYLE = CONFIG / "figures.mplstyle"
TEMPLATES = PACKAGE / "report" / "templates"
PROFILES = ROOT / "profiles"
SEEDS = ROOT / "seeds" / "seeds.yaml"
SHIPPED = ROOT / "results" / "raw" / "shipped"


def cache_folder() -> Path:
    """For what can be made again: compiled kernels, and each die's slice hash."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "l2atlas"
