# Probes. Snakemake deletes a rule's outputs, so an observation is never one: a probe declares a
# receipt. The rule matches only receipts of this invocation, which the plan asks for if they are
# due. So none of Snakemake's reasons to rerun a job, such as changed code, measures anything.

# Probes go before other jobs. The soak runs beside the analyses of the shipped dies, and the other
# probes that only wait for the GPU run last, those with long analyses first.
PROBE_PRIORITIES = {"stability": 5, "needs_core": 4, "map": 3, "sm_identity": 2, "waits": 1}

for gpu in PLAN.gpu_claims():
    workflow.register_resource(gpu, 1)
# A probe that only waits claims no core, so this keeps the GPUs in use within `--cores`.
workflow.register_resource("probes_at_once", INVOCATION.local_cores)

for experiment in sources(*NAMES):
    waits = describe(experiment).waits_for_gpu

    rule:
        name:
            f"probe_{experiment}"
        output:
            receipt=layout.receipt(experiment),
        log:
            layout.probe_log(experiment),
        wildcard_constraints:
            started=PLAN.started,
        priority: PROBE_PRIORITIES.get(experiment, PROBE_PRIORITIES["waits" if waits else "needs_core"])
        localrule: True
        conda:
            "../envs/l2atlas.yaml"
        threads: 0 if waits else 1
        resources:
            **PLAN.gpu_claims(),
            probes_at_once=1,
        params:
            job=run_gpu_job,
            experiment=experiment,
            seed=PLAN.seeds["probe"],
            settings=constant(json.dumps(PLAN.everything.settings[experiment])),
            allow_busy=json.dumps(PLAN.config.allow_busy),
        message:
            f"Measuring {experiment} on {{wildcards.device}}, repeat {{wildcards.repeat}}"
        # Snakemake sets OMP_NUM_THREADS to `threads`, and 0 would mean all cores.
        shell:
            "OMP_NUM_THREADS=1 {params.job} probe --experiment {params.experiment}"
            " --device {wildcards.device} --run {wildcards.run} --repeat {wildcards.repeat}"
            " --seed {params.seed} --settings {params.settings:q} --allow-busy {params.allow_busy}"
            " --receipt {output.receipt} 2>&1 | tee {log}"
