# Probes. Snakemake deletes a rule's outputs, so an observation is never one: a probe declares a
# receipt. It has no code among its inputs, so that an update of the project measures nothing.

for gpu in PLAN.gpu_claims():
    workflow.register_resource(gpu, 1)

for experiment in sources(*NAMES):

    rule:
        name:
            f"probe_{experiment}"
        input:
            seal=PLAN.seal(f"probe_{experiment}", partial(PLAN.is_due, experiment)),
        output:
            layout.receipt(experiment),
        log:
            layout.probe_log(experiment),
        localrule: True
        conda:
            "../envs/l2atlas.yaml"
        resources:
            **PLAN.gpu_claims(),
        params:
            experiment=experiment,
            arguments=arguments(**PLAN.everything.of_probe(experiment)),
            files=named_files,
        message:
            f"Measuring {experiment} on {{wildcards.slot}}, repeat {{wildcards.repeat}}"
        shell:
            command("probe", "{params.experiment}")
