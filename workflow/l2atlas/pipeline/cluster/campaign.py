"""A campaign: one job for each cluster node that still lacks an observation.

The dies of a node are unknown until a job has run there, so its receipt stands for the whole node.
"""

import json
from dataclasses import asdict
from typing import Any

from l2atlas.experiments import NAMES, sources
from l2atlas.pipeline import layout
from l2atlas.pipeline.plan import WorkPlan
from l2atlas.pipeline.state import hosts
from l2atlas.pipeline.state.request import Request
from l2atlas.pipeline.state.stored import Stored

_JOINER = "+"  # The wildcard `probes` lists experiments, as in `map+capacity`.


class Campaign:
    def __init__(self, plan: WorkPlan) -> None:
        self._plan = plan

    def probes(self, *experiments: str) -> str:
        """These experiments' probes and all others that the targets need, for one allocation."""
        targets = self._plan.invocation.targets
        named = targets.intersection(NAMES)
        included = self._plan.included if not targets or targets - named else []
        return _JOINER.join(sources(*named, *included, *experiments))

    def request(self, wildcards: Any) -> str:
        request = asdict(self._plan.request(wildcards.probes.split(_JOINER)))
        # On the node, the config has passed through Snakemake, which rewrites the name `1.10`.
        return json.dumps(request | {"run": wildcards.run})

    def due_receipts(self, probes: str) -> list[str]:
        names = {"run": self._plan.config.run, "probes": probes, "started": self._plan.started}
        request, stored = self._plan.request(probes.split(_JOINER)), self._plan.stored
        forced = self._plan.invocation.forces("measure_node")
        due = (node for node in self._plan.nodes if forced or not _is_done(node, request, stored))
        return [layout.NODE_RECEIPT.format(node=node, **names) for node in due]

    def resources(self) -> dict[str, Any]:
        config = self._plan.config
        # The deadline cancels a job whose node is down or taken.
        deadline = f"--deadline=now+{config.node_wait_minutes + config.node_minutes}minutes"
        return {
            "nodes_at_once": 1,
            "runtime": config.node_minutes,
            "slurm_extra": lambda wildcards: f"--exclusive {deadline} --nodelist={wildcards.node}",
            # The job has the whole node: these keep the executor from asking for less.
            "cpus_per_task": -1,
            "mem_mb": 0,
        }


def _is_done(node: str, request: Request, stored: Stored) -> bool:
    host = hosts.read(node)
    keys = (key for device in host.gpus for key in request.keys(device))
    return not host.fault and all(request.met_by(stored, key) for key in keys)
