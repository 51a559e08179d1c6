# From observations to models, figures and tables, and one target for each experiment.
# `shell` is evaluated when a job runs, after the loop has ended, so it must not use its variable.

for experiment in NAMES:

    rule:
        name:
            f"analyse_{experiment}"
        input:
            observations=observations(experiment),
            code=code_of("analyse", experiment),
            seal=PLAN.seal(f"analyse_{experiment}"),
        output:
            model=layout.model(experiment),
        log:
            layout.log(f"analyse_{experiment}", "{device}.{run}"),
        localrule: True
        conda:
            "../envs/l2atlas.yaml"
        params:
            experiment=experiment,
            arguments=analysis_arguments(
                experiment, seed=PLAN.seeds["analysis"], watch=observations(experiment)
            ),
            files=named_files,
        message:
            f"Analysing {experiment} of {{wildcards.device}}, run {{wildcards.run}}"
        shell:
            command("analyse", "{params.experiment}")

    if describe(experiment).compares_dies:

        rule:
            name:
                f"compare_{experiment}"
            input:
                models=die_models(experiment),
                code=code_of("compare", experiment),
                seal=PLAN.seal(f"compare_{experiment}"),
            output:
                model=layout.fleet_model(experiment),
            log:
                layout.log(f"compare_{experiment}"),
            localrule: True
            conda:
                "../envs/l2atlas.yaml"
            params:
                experiment=experiment,
                arguments=analysis_arguments(experiment),
                files=named_files,
            message:
                f"Comparing the dies in {experiment}"
            shell:
                command("compare", "{params.experiment}")

    rule:
        name:
            f"present_{experiment}"
        input:
            models=models(experiment),
            borrowed=borrowed_models(experiment),
            code=code_of("present", experiment),
            style=paths.FIGURE_STYLE,
            seal=PLAN.seal(f"present_{experiment}"),
        output:
            [
                report(path, category=describe(experiment).title)
                for path in layout.figure_files(experiment, "png")
            ],
            layout.figure_files(experiment, "pdf"),
            layout.table_files(experiment),
            figures=directory(layout.figures(experiment)),
            tables=directory(layout.tables(experiment)),
        log:
            layout.log(f"present_{experiment}"),
        localrule: True
        conda:
            "../envs/l2atlas.yaml"
        params:
            experiment=experiment,
            arguments=arguments(experiment=experiment, overview_dies=PLAN.config.overview_dies),
            files=named_files,
        message:
            f"Drawing the figures and tables of {experiment}"
        shell:
            command("present", "{params.experiment}")

    rule:
        name:
            experiment
        input:
            presented(experiment),
            all_observations(experiment),
        localrule: True
        message:
            f"{experiment} is up to date"
