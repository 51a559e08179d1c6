# A campaign: one job for each cluster node, which measures all of that node's GPUs.

if PLAN.campaign.nodes:
    workflow.register_resource("nodes_at_once", PLAN.config["max_nodes"])

    rule measure_node:
        output:
            campaign.RECEIPT,
        log:
            layout.log("measure_node", "{node}.{run}.{probes}"),
        conda:
            "../envs/l2atlas.yaml"
        resources:
            **PLAN.node_resources(),
        params:
            request=PLAN.node_request(),
        message:
            "Measuring every GPU of {wildcards.node}"
        shell:
            '"$L2ATLAS_PYTHON" -m l2atlas.pipeline.node'
            " {params.request:q} {wildcards.node:q} {output:q} $L2ATLAS_PROBE_FLAGS"
            " 2>&1 | tee {log:q}"
