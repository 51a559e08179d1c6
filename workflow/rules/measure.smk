# Probes. Snakemake deletes a rule's outputs, so an observation is never one: a probe declares a
# receipt. The rule matches only receipts of this invocation, which the plan asks for if they are
# due. So none of Snakemake's reasons to rerun a job, such as changed code, measures anything.

for gpu in PLAN.gpu_claims():
    workflow.register_resource(gpu, 1)

for experiment in sources(*NAMES):

    rule:
        name:
            f"probe_{experiment}"
        output:
            receipt=layout.receipt(experiment),
        log:
            layout.probe_log(experiment),
        wildcard_constraints:
            started=PLAN.started,
        localrule: True
        conda:
            "../envs/l2atlas.yaml"
        resources:
            **PLAN.gpu_claims(),
        params:
            job=run_gpu_job,
            experiment=experiment,
            seed=PLAN.seeds["probe"],
            settings=constant(json.dumps(PLAN.everything.settings[experiment])),
            allow_busy=json.dumps(PLAN.config.allow_busy),
        message:
            f"Measuring {experiment} on {{wildcards.device}}, repeat {{wildcards.repeat}}"
        shell:
            "{params.job} probe --experiment {params.experiment} --device {wildcards.device}"
            " --run {wildcards.run} --repeat {wildcards.repeat} --seed {params.seed}"
            " --settings {params.settings:q} --allow-busy {params.allow_busy}"
            " --receipt {output.receipt} 2>&1 | tee {log}"
