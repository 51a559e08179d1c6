# What spans the experiments: the summary, the verdicts, the report, the export and the artifact.

EXPORTED = [name for name in simulators.EXPERIMENTS if name in PLAN.included]


rule summarise:
    input:
        models=models(*PLAN.included),
        since=layout.FIRST_START,
        definitions=[paths.CLAIMS, paths.HEADLINES],
    output:
        [report(path, category="Summary") for path in layout.SUMMARY_TABLES],
    log:
        layout.log("summarise"),
    localrule: True
    conda:
        "../envs/l2atlas.yaml"
    params:
        job=run_job,
        code=code_digest("summarise", PLAN.included),
        experiments=PLAN.included,
    message:
        "Writing the summary and the verdicts"
    shell:
        "{params.job} summarise --experiments {params.experiments} --models {input.models}"
        " 2>&1 | tee {log}"


rule report_page:
    input:
        presented(*PLAN.included),
        models=models(*PLAN.included),
        survey=[layout.COVERAGE, layout.FLEET],
        since=layout.FIRST_START,
        definitions=[paths.CLAIMS, paths.HEADLINES],
    output:
        html=report(layout.PAGE, category="Summary"),
        details=directory(layout.DETAIL_PAGES),
    log:
        layout.log("report_page"),
    localrule: True
    conda:
        "../envs/l2atlas.yaml"
    params:
        job=run_job,
        code=code_digest("page", PLAN.included),
        experiments=PLAN.included,
        skipped=lambda wildcards: [file.for_the_report() for file in PLAN.stored.skipped],
        overview_dies=constant(PLAN.config.overview_dies),
    message:
        "Writing {output.html}"
    shell:
        "{params.job} page --experiments {params.experiments} --models {input.models}"
        " --skipped {params.skipped:q} --overview-dies {params.overview_dies:q}"
        " --html {output.html} 2>&1 | tee {log}"


rule simulators:
    input:
        models=die_models(*EXPORTED),
        since=layout.FIRST_START,
    output:
        folder=directory(layout.SIMULATORS),
    log:
        layout.log("simulators"),
    localrule: True
    conda:
        "../envs/l2atlas.yaml"
    params:
        job=run_job,
        code=code_digest("simulators"),
    message:
        "Describing each die for simulators"
    shell:
        "{params.job} simulators --models {input.models} --folder {output.folder}"
        " 2>&1 | tee {log}"


rule artifact:
    input:
        project=exit_on_failure()(lambda wildcards: list(project_files().values())),
        observations=observations(*PLAN.included),
        derived=results,
    output:
        archive=layout.ARTIFACT,
    log:
        layout.log("artifact"),
    localrule: True
    conda:
        "../envs/l2atlas.yaml"
    params:
        job=run_job,
        config=constant(PLAN.config.model_dump_json()),
    message:
        "Packing {output}"
    shell:
        "{params.job} pack --config {params.config:q} --observations {input.observations:q}"
        " --derived {input.derived} --archive {output.archive} 2>&1 | tee {log}"
