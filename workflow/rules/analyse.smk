# From observations to models, figures and tables, and one target for each experiment.

for experiment in PLAN.experiments:

    rule:
        name:
            f"analyse_{experiment}"
        input:
            observations=observations(experiment),
            code=code_of("analyse", [experiment], "analysis"),
        output:
            layout.model(experiment),
        log:
            layout.log(f"analyse_{experiment}", "{device}.{run}"),
        localrule: True
        conda:
            "../envs/l2atlas.yaml"
        params:
            experiment=experiment,
            request=PLAN.analysis_request(experiment),
        message:
            f"Analysing {experiment} of {{wildcards.device}}, run {{wildcards.run}}"
        shell:
            '"$L2ATLAS_PYTHON" -m l2atlas.pipeline.launch'
            " analyse:{params.experiment} {params.request:q} {output:q}"
            " {input.observations:q} 2>&1 | tee {log:q}"

    if PLAN.fleet_models(experiment):

        rule:
            name:
                f"compare_{experiment}"
            input:
                models=die_models(experiment),
                indexes=PLAN.indexes(experiment),
                code=code_of("compare", [experiment], "fleet"),
            output:
                PLAN.fleet_models(experiment),
            log:
                layout.log(f"compare_{experiment}"),
            localrule: True
            conda:
                "../envs/l2atlas.yaml"
            params:
                experiment=experiment,
                request=PLAN.analysis_request(experiment),
            message:
                f"Comparing the dies in {experiment}"
            shell:
                '"$L2ATLAS_PYTHON" -m l2atlas.pipeline.launch'
                " compare:{params.experiment} {params.request:q} {output:q}"
                " {input.models:q} 2>&1 | tee {log:q}"

    rule:
        name:
            f"present_{experiment}"
        input:
            models=models(experiment),
            indexes=PLAN.indexes(experiment),
            code=code_of("present", [experiment], "figures"),
            style=paths.FIGURE_STYLE,
        output:
            figures=report(
                directory(layout.figures(experiment)),
                patterns=["{name}.png"],
                category=PLAN.experiments[experiment].title,
            ),
            tables=directory(layout.tables(experiment)),
        log:
            layout.log(f"present_{experiment}"),
        localrule: True
        conda:
            "../envs/l2atlas.yaml"
        params:
            experiment=experiment,
        message:
            f"Drawing the figures and tables of {experiment}"
        shell:
            '"$L2ATLAS_PYTHON" -m l2atlas.pipeline.launch present:{params.experiment}'
            " {params.experiment} {output.figures:q} {output.tables:q}"
            " {input.models:q} 2>&1 | tee {log:q}"

    rule:
        name:
            experiment
        input:
            PLAN.presented(experiment),
            PLAN.indexes(experiment),
            die_models(experiment),  # So that one that failed, and was discarded, is tried again.
        localrule: True


onsuccess:
    with exit_on_failure():
        failed_analyses.raise_if_any()
