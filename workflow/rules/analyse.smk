# From observations to models, figures and tables, and one target for each experiment.
# `shell` is evaluated when a job runs, after the loop has ended, so it must not use its variable.

for experiment in NAMES:

    rule:
        name:
            f"analyse_{experiment}"
        input:
            observations=die_observations(experiment),
            since=layout.FIRST_START,
        output:
            model=layout.model(experiment),
        log:
            layout.log(f"analyse_{experiment}", "{device}.{run}"),
        localrule: True
        conda:
            "../envs/l2atlas.yaml"
        params:
            job=run_job,
            code=code_digest("analyse", [experiment], "analysis"),
            experiment=experiment,
            analysis=constant(analysis_settings(experiment)),
            seed=PLAN.seeds["analysis"],
        message:
            f"Analysing {experiment} of {{wildcards.device}}, run {{wildcards.run}}"
        shell:
            "{params.job} analyse --experiment {params.experiment} --analysis {params.analysis:q}"
            " --seed {params.seed} --observations {input.observations:q} 2>&1 | tee {log}"

    # Most analyses take less time than their imports, so the shipped dies share one job. Snakemake
    # prefers this rule, since it has no wildcards. A die that is added later gets the rule above.
    if batch := PLAN.batch(experiment):

        rule:
            name:
                f"analyse_shipped_{experiment}"
            input:
                observations=batch_observations(experiment, batch),
                since=layout.FIRST_START,
            output:
                [layout.model(experiment).format(device=die, run=run) for die, run in batch],
            log:
                layout.log(f"analyse_{experiment}", "shipped"),
            localrule: True
            conda:
                "../envs/l2atlas.yaml"
            params:
                job=run_job,
                code=code_digest("analyse", [experiment], "analysis"),
                experiment=experiment,
                analysis=constant(analysis_settings(experiment)),
                seed=PLAN.seeds["analysis"],
            message:
                f"Analysing {experiment} of the shipped dies"
            shell:
                "{params.job} analyse --experiment {params.experiment}"
                " --analysis {params.analysis:q} --seed {params.seed}"
                " --observations {input.observations:q} 2>&1 | tee {log}"

    if describe(experiment).compares_dies:

        rule:
            name:
                f"compare_{experiment}"
            input:
                models=die_models(experiment),
                since=layout.FIRST_START,
            output:
                model=layout.fleet_model(experiment),
            log:
                layout.log(f"compare_{experiment}"),
            localrule: True
            conda:
                "../envs/l2atlas.yaml"
            params:
                job=run_job,
                code=code_digest("compare", [experiment], "fleet"),
                experiment=experiment,
                analysis=constant(analysis_settings(experiment)),
            message:
                f"Comparing the dies in {experiment}"
            shell:
                "{params.job} compare --experiment {params.experiment}"
                " --analysis {params.analysis:q} --models {input.models} --model {output.model}"
                " 2>&1 | tee {log}"

    rule:
        name:
            f"present_{experiment}"
        input:
            models=models(experiment),
            borrowed=borrowed_models(experiment),
            since=layout.FIRST_START,
            style=paths.FIGURE_STYLE,
        output:
            [
                report(path, category=describe(experiment).title)
                for path in layout.overview_figures(experiment, "png")
            ],
            layout.overview_figures(experiment, "pdf"),
            layout.captions(experiment),
            layout.table_files(experiment),
            directory(layout.tables(experiment)),
        log:
            layout.log(f"present_{experiment}"),
        localrule: True
        conda:
            "../envs/l2atlas.yaml"
        params:
            job=run_job,
            code=code_digest("present", [experiment], "figures"),
            experiment=experiment,
            overview_dies=constant(PLAN.config.overview_dies),
        message:
            f"Writing the tables and figures of {experiment}"
        shell:
            "{params.job} present --experiment {params.experiment} --models {input.models}"
            " --borrowed {input.borrowed} --overview-dies {params.overview_dies:q}"
            " 2>&1 | tee {log}"

    if layout.die_figures(experiment):

        rule:
            name:
                f"draw_{experiment}"
            input:
                model=layout.model(experiment),
                borrowed=borrowed_models(experiment),
                since=layout.FIRST_START,
                style=paths.FIGURE_STYLE,
            output:
                layout.die_figures(experiment),
            log:
                layout.log(f"draw_{experiment}", "{device}.{run}"),
            localrule: True
            conda:
                "../envs/l2atlas.yaml"
            params:
                job=run_job,
                code=code_digest("draw", [experiment], "figures"),
            message:
                f"Drawing {experiment} of {{wildcards.device}}, run {{wildcards.run}}"
            shell:
                "{params.job} draw --model {input.model} --borrowed {input.borrowed}"
                " 2>&1 | tee {log}"

    rule:
        name:
            experiment
        input:
            measurements(experiment),
            models(experiment),
            presented(experiment),
            drawn_die_figures(experiment),
        localrule: True
        message:
            f"{experiment} is up to date"


rule die_figures:
    input:
        all_die_figures(*PLAN.included),
    localrule: True
    message:
        "Every die has its figures"
