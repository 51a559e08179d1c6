# What was measured, how the dies compare, and where each one is.
# Attempts and hosts change while the workflow runs, so they are params rather than inputs.


rule survey:
    input:
        measurements(*PLAN.included),
        observations=observations(*PLAN.included),
        maps=die_models("map") if "map" in PLAN.included else [],
        bandwidths=die_models("bandwidth") if "bandwidth" in PLAN.included else [],
        since=layout.FIRST_START,
        reference=list(paths.CONFIG.glob("reference.csv")),
    output:
        layout.COVERAGE,
        layout.FLEET,
    log:
        layout.log("survey"),
    localrule: True
    conda:
        "../envs/l2atlas.yaml"
    params:
        job=run_job,
        code=code_digest("survey"),
        experiments=sources(*PLAN.included),
        run=PLAN.config.run,
        nodes=PLAN.config.nodes,
        attempts=lambda wildcards: repr(attempts.read_all()),
        hosts=lambda wildcards: repr(hosts.read_all()),
    message:
        "Writing the coverage and fleet tables"
    shell:
        "{params.job} survey --experiments {params.experiments} --run {params.run}"
        " --observations {input.observations:q} --nodes {params.nodes} --maps {input.maps}"
        " --bandwidths {input.bandwidths} 2>&1 | tee {log}"


rule inventory:
    input:
        measurements(*PLAN.included),
        since=layout.FIRST_START,
    output:
        table=layout.INVENTORY,
    log:
        layout.log("inventory"),
    localrule: True
    conda:
        "../envs/l2atlas.yaml"
    params:
        job=run_job,
        code=code_digest("inventory"),
        hosts=lambda wildcards: repr(hosts.read_all()),
    message:
        "Listing where each die is"
    shell:
        "{params.job} inventory --table {output.table} 2>&1 | tee {log}"
