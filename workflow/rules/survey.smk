# What was measured, how the dies compare, and where each one is.
#
# Jobs that fail have no outputs, so their records are found through a folder's modification time.


rule survey:
    input:
        models=die_models("map") if "map" in PLAN.included else [],
        indexes=PLAN.indexes(*PLAN.included),
        records=[attempts.FOLDER, rosters.HOSTS],
        code=code_of("survey"),
    output:
        coverage=layout.COVERAGE,
        fleet=layout.FLEET,
    log:
        layout.log("survey"),
    localrule: True
    conda:
        "../envs/l2atlas.yaml"
    params:
        request=PLAN.survey_request(),
    message:
        "Writing the coverage and fleet tables"
    shell:
        '"$L2ATLAS_PYTHON" -m l2atlas.pipeline.launch survey'
        " {params.request:q} {output.coverage:q} {output.fleet:q} {input.models:q}"
        " 2>&1 | tee {log:q}"


rule inventory:
    input:
        hosts=rosters.HOSTS,
        indexes=PLAN.indexes(*PLAN.included),  # These wait for the nodes.
        code=code_of("inventory"),
    output:
        layout.INVENTORY,
    log:
        layout.log("inventory"),
    localrule: True
    conda:
        "../envs/l2atlas.yaml"
    message:
        "Listing where each die is"
    shell:
        '"$L2ATLAS_PYTHON" -m l2atlas.pipeline.launch inventory {output:q} 2>&1 | tee {log:q}'
