# What spans the experiments: the summary, the verdicts and the artifact.


rule summarise:
    input:
        models=models(*PLAN.included),
        indexes=PLAN.indexes(*PLAN.included),
        code=code_of("summarise"),
        claims=layout.CLAIM_RULES,
    output:
        summary=layout.SUMMARY,
        claims=layout.CLAIMS,
    log:
        layout.log("summarise"),
    localrule: True
    conda:
        "../envs/l2atlas.yaml"
    message:
        "Writing the summary and the verdicts"
    shell:
        '"$L2ATLAS_PYTHON" -m l2atlas.pipeline.summarise'
        " {output.summary:q} {output.claims:q} {input.models:q} 2>&1 | tee {log:q}"


rule artifact:
    input:
        derived=[
            *rules.summarise.output,
            *(path for name in PLAN.included for path in PLAN.presented(name)),
        ],
        models=models(*PLAN.included),
        indexes=PLAN.indexes(*PLAN.included),
        project=layout.project_files(),
    output:
        layout.ARTIFACT,
    log:
        layout.log("artifact"),
    localrule: True
    conda:
        "../envs/l2atlas.yaml"
    params:
        request=PLAN.artifact_request(),
    message:
        "Packing {output}"
    shell:
        '"$L2ATLAS_PYTHON" -m l2atlas.pipeline.pack'
        " {params.request:q} {output:q} {input.derived:q} {input.models:q}"
        " 2>&1 | tee {log:q}"


TOP_LEVEL_OUTPUTS = [*rules.summarise.output]
