# Probes, and the index of what they and earlier runs have stored.
#
# Snakemake deletes a rule's outputs, so an observation is never one: a probe declares a receipt.
# Probes have no code among their inputs, so that an update of the project starts no measurement.

for resource in PLAN.gpu_resources():
    workflow.register_resource(resource, 1)

for experiment in PLAN.probed:
    if PLAN.devices:

        rule:
            name:
                f"probe_{experiment}"
            output:
                layout.receipt(experiment),
            log:
                layout.log(f"probe_{experiment}", "{slot}.{run}.{repeat}"),
            localrule: True
            conda:
                "../envs/l2atlas.yaml"
            resources:
                **PLAN.gpu_resources(),
            params:
                request=PLAN.probe_request(experiment),
            message:
                f"Measuring {experiment} on {{wildcards.slot}}, repeat {{wildcards.repeat}}"
            shell:
                '"$L2ATLAS_PYTHON" -m l2atlas.pipeline.probe'
                " {params.request:q} {wildcards.slot:q} {wildcards.run:q}"
                " {wildcards.repeat} {output:q} $L2ATLAS_PROBE_FLAGS 2>&1 | tee {log:q}"

    checkpoint:
        name:
            f"index_{experiment}"
        input:
            receipts=receipts(experiment),
            trigger=trigger_of(layout.index(experiment)),
            code=code_of("index", [experiment]),
        output:
            layout.index(experiment),
        log:
            layout.log(f"index_{experiment}"),
        localrule: True
        conda:
            "../envs/l2atlas.yaml"
        params:
            request=PLAN.index_request(experiment),
        message:
            f"Listing the observations of {experiment}"
        shell:
            '"$L2ATLAS_PYTHON" -m l2atlas.pipeline.launch index'
            " {params.request:q} {output:q} 2>&1 | tee {log:q}"


onerror:
    # Snakemake calls this after Ctrl-C and SIGTERM too, when nobody wants more work.
    interrupted = workflow.scheduler.running or getattr(workflow.scheduler, "_user_kill", None)
    stops_early = interrupted or workflow.dag_settings.until or workflow.dag_settings.omit_from
    granted = workflow.resource_settings
    cores = granted.cores if workflow.local_exec else granted.local_cores
    with exit_on_failure():
        salvage(PLAN, targets(), cores or 1, build=not stops_early)
