# What spans the experiments: the summary, the verdicts, the page and the artifact.

PRESENTED = [path for experiment in PLAN.included for path in PLAN.presented(experiment)]
SURVEY = [*rules.survey.output]


rule summarise:
    input:
        models=models(*PLAN.included),
        indexes=PLAN.indexes(*PLAN.included),
        code=code_of("summarise", PLAN.included),
        config=[paths.CLAIMS, paths.HEADLINES],
    output:
        [report(path, category="Summary") for path in layout.SUMMARY_TABLES],
    log:
        layout.log("summarise"),
    localrule: True
    conda:
        "../envs/l2atlas.yaml"
    message:
        "Writing the summary and the verdicts"
    shell:
        '"$L2ATLAS_PYTHON" -m l2atlas.pipeline.launch summarise'
        " {input.models:q} 2>&1 | tee {log:q}"


rule report_page:
    input:
        PRESENTED,
        models=models(*PLAN.included),
        indexes=PLAN.indexes(*PLAN.included),
        survey=SURVEY,
        code=code_of("page", PLAN.included),
        templates=sorted(paths.TEMPLATES.iterdir()),
        config=[paths.CLAIMS, paths.HEADLINES],
    output:
        report(layout.PAGE, category="Summary"),
    log:
        layout.log("report_page"),
    localrule: True
    conda:
        "../envs/l2atlas.yaml"
    params:
        experiments=PLAN.included,
    message:
        "Writing {output}"
    shell:
        '"$L2ATLAS_PYTHON" -m l2atlas.pipeline.launch page'
        " {output:q} --experiments {params.experiments}"
        " --models {input.models:q} --indexes {input.indexes:q} --survey {input.survey:q}"
        " 2>&1 | tee {log:q}"


TOP_LEVEL_OUTPUTS = [layout.PAGE, *layout.SUMMARY_TABLES, *SURVEY]


rule artifact:
    input:
        derived=TOP_LEVEL_OUTPUTS + PRESENTED,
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
        '"$L2ATLAS_PYTHON" -m l2atlas.pipeline.launch pack'
        " {params.request:q} {output:q} {input.derived:q} {input.models:q}"
        " 2>&1 | tee {log:q}"
