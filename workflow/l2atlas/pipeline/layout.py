"""Where derived files go, relative to the working folder. Braces are Snakemake wildcards."""

from l2atlas.experiments import describe

MODELS = "results/models"
TABLES = "results/tables"
SUMMARY_TABLES = [
    f"{TABLES}/{name}"
    for name in (
        *("summary.csv", "summary.md", "findings.md", "macros.tex"),
        *("claims.csv", "claims.tex", "headlines.md", "headlines.tex"),
    )
]
CLAIMS = f"{TABLES}/claims.csv"
COVERAGE = f"{TABLES}/coverage.csv"
FLEET = f"{TABLES}/fleet.csv"
INVENTORY = "results/inventory/inventory.csv"
SIMULATORS = "results/simulators"
PAGE = "results/report.html"
DETAIL_PAGES = "results/report"
ARTIFACT = "results/l2atlas-artifact.tar.gz"

# A receipt's name has the time at which its invocation started, so each measurement has a new one.
RECEIPTS = "results/receipts"
NODE_RECEIPT = f"{RECEIPTS}/nodes/{{node}}/{{run}}/{{probes}}.{{started}}.txt"
CAMPAIGN_RECEIPT = f"{RECEIPTS}/campaigns/{{probes}}.{{started}}.txt"

# Without its records in .snakemake/, Snakemake cannot tell which settings and observations made an
# output. This input is then new, so every derived file is made again. It lists the checksums of the
# shipped observations that were there then.
FIRST_START = ".snakemake/l2atlas/first_start"
# Every invocation writes this one.
LATEST_START = ".snakemake/l2atlas/latest_start"


def receipt(experiment: str) -> str:
    return f"{RECEIPTS}/{{device}}/{{run}}/{experiment}.{{repeat}}.{{started}}.txt"


def model(experiment: str) -> str:
    return f"{MODELS}/{{device}}/{{run}}/{experiment}.json"


def fleet_model(experiment: str) -> str:
    return f"{MODELS}/{experiment}.all.json"


def figures(experiment: str) -> str:
    return f"results/figures/{experiment}"


def overview_figures(experiment: str, kind: str) -> list[str]:
    return [f"{figures(experiment)}/{name}.{kind}" for name in describe(experiment).figures]


def captions(experiment: str) -> str:
    return f"{figures(experiment)}/captions.json"


def die_figures(experiment: str) -> list[str]:
    """An experiment without a probe only compares dies, and has no figures of a single one."""
    spec, folder = describe(experiment), f"{figures(experiment)}/{{device}}/{{run}}"
    return [f"{folder}/{name}.png" for name in spec.figures] if spec.columns else []


def tables(experiment: str) -> str:
    return f"{TABLES}/{experiment}"


def table_files(experiment: str) -> list[str]:
    stems = [f"{tables(experiment)}/{n}" for n in ("quantities", *describe(experiment).tables)]
    written = [f"{stem}.{kind}" for stem in stems for kind in ("csv", "tex")]
    return [f"{tables(experiment)}/sources.csv", *written]


def probe_log(experiment: str) -> str:
    return log(f"probe_{experiment}", "{device}.{run}.{repeat}.{started}")


def log(rule: str, job: str = "") -> str:
    return f"results/logs/{rule}/{job}.log" if job else f"results/logs/{rule}.log"
