"""Where derived files go, relative to the working folder. Braces are Snakemake wildcards."""

from pathlib import Path

from l2atlas import paths

TABLES = "results/tables"
SUMMARY_TABLES = [
    f"{TABLES}/{name}"
    for name in (
        *("summary.csv", "summary.md", "macros.tex"),
        *("claims.csv", "claims.tex", "headlines.md", "headlines.tex"),
    )
]
COVERAGE, FLEET = f"{TABLES}/coverage.csv", f"{TABLES}/fleet.csv"
INVENTORY = "results/inventory/inventory.csv"
PAGE = "results/report.html"
ARTIFACT = "results/l2atlas-artifact.tar.gz"

_PROJECT = (
    "Snakefile README.md LICENSE CITATION.cff pyproject.toml reproduce .gitignore "
    "benchmarks config docs examples kernels profiles requirements seeds tests workflow"
)


def receipt(experiment: str) -> str:
    return f"results/receipts/{{slot}}/{{run}}/{experiment}.{{repeat}}.txt"


def index(experiment: str) -> str:
    return f"results/index/{experiment}.json"


def model(experiment: str) -> str:
    return f"results/models/{{device}}/{{run}}/{experiment}.json"


def fleet_model(experiment: str) -> str:
    return f"results/models/{experiment}.all.json"


def figures(experiment: str) -> str:
    return f"results/figures/{experiment}"


def tables(experiment: str) -> str:
    return f"{TABLES}/{experiment}"


def log(rule: str, job: str = "") -> str:
    return f"results/logs/{rule}/{job}.log" if job else f"results/logs/{rule}.log"


def project_files() -> list[Path]:
    """The code, seeds, config and docs that an artifact carries."""
    roots = [*(paths.ROOT / name for name in _PROJECT.split()), paths.PACKAGE]
    found = {path for root in roots for path in (root, *root.rglob("*")) if path.is_file()}
    return sorted(
        path
        for path in found
        if "__pycache__" not in path.parts and not path.is_relative_to(paths.SHIPPED)
    )
