# A campaign: one job for each cluster node, which measures all of that node's GPUs.

if PLAN.nodes:
    workflow.register_resource("nodes_at_once", PLAN.config.max_nodes)
    slurm.ask_for_all_memory()

    rule measure_node:
        output:
            touch(layout.NODE_RECEIPT),
        log:
            layout.log("measure_node", "{node}.{run}.{probes}.{started}"),
        conda:
            "../envs/l2atlas.yaml"
        resources:
            **CAMPAIGN.resources(),
        params:
            job=run_gpu_job,
            request=CAMPAIGN.request,
            exclude=constant(PLAN.config.exclude),
            allow_busy=json.dumps(PLAN.config.allow_busy),
        message:
            "Measuring every GPU of {wildcards.node}"
        shell:
            "{params.job} node --node {wildcards.node} --request {params.request:q}"
            " --exclude {params.exclude:q} --allow-busy {params.allow_busy}"
            " --started {wildcards.started} 2>&1 | tee {log}"

    checkpoint gather_nodes:
        input:
            lambda wildcards: CAMPAIGN.due_receipts(wildcards.probes),
            # This file is newer than any target, so the campaign runs even if its target exists.
            layout.LATEST_START,
        output:
            touch(layout.CAMPAIGN_RECEIPT),
        localrule: True
        message:
            "Every node is measured"
