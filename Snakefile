# l2atlas: seeds + config -> probes -> raw Parquet -> analysis -> figures and tables -> report.
#
#     snakemake --cores 1 all          measure what is missing, and build everything
#     snakemake --cores 1 capacity     one experiment; add `-R probe_capacity` to measure it again
#     snakemake --cores 1 artifact     pack the results; never measures
#
# config/config.yaml holds the defaults, and docs/architecture.md explains the rules.

from snakemake.utils import min_version

min_version("9.27")


include: "workflow/rules/common.smk"
include: "workflow/rules/measure.smk"
include: "workflow/rules/cluster.smk"
include: "workflow/rules/analyse.smk"
include: "workflow/rules/survey.smk"
include: "workflow/rules/report.smk"


rule all:
    default_target: True
    input:
        measurements(*PLAN.included),
        results,
        layout.INVENTORY,
    message:
        "Everything is up to date"


onstart:
    handlers.on_start()


onsuccess:
    handlers.on_success(PLAN)


onerror:
    handlers.on_error(PLAN)
