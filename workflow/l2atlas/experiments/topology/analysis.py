"""The groups, hash, symmetry and floor plan of one die, from its first map and the probe."""

import numpy as np

from l2atlas.errors import InputError, NotSupportedError
from l2atlas.experiments.findings import Findings
from l2atlas.experiments.shared.analysing import AnalysisJob
from l2atlas.experiments.shared.slice_maps import map_and_slices
from l2atlas.experiments.topology import exports
from l2atlas.experiments.topology.distance_scores import distance_quantities
from l2atlas.experiments.topology.groups import find_groups
from l2atlas.experiments.topology.partition_hash import hash_findings
from l2atlas.experiments.topology.spec import Analysis
from l2atlas.experiments.topology.symmetries import halves_findings, mirror_findings
from l2atlas.models.geometry.distance import fit_floor_plan
from l2atlas.models.slices.clustering import group_means

_FEWEST_SMS = 4


def analyse(job: AnalysisJob[Analysis]) -> Findings:
    probed = job.observations[0]
    try:
        _, die = map_and_slices(job.by_experiment["map"][0])
    except InputError as error:
        raise NotSupportedError(str(error)) from error
    partitions = die.slices.partitions
    if partitions is None or die.slices.count < 2 or len(die.lines.sms) < _FEWEST_SMS:
        raise NotSupportedError(f"the map shows too few SMs or slices ({die.slices.reason})")
    groups, group_quantities = find_groups(die, probed.provenance.facts)
    tpcs, loads = groups["tpc"], die.mean("load")
    partition_of_tpc = partitions.of_sm[np.unique(tpcs, return_index=True)[1]]
    members = [partition_of_tpc == partition for partition in range(partition_of_tpc.max() + 1)]
    # A far line is served from a copy in the near partition, so each partition's floor plan
    # holds all slices.
    blocks = [group_means(loads, tpcs)[rows] for rows in members]
    plans = [fit_floor_plan(block, np.isfinite(block)) for block in blocks]
    layout = Findings(
        quantities=distance_quantities(loads, tpcs, members, job.settings.folds, job.rng("cells")),
        exports=exports.die_tables(die, groups, partition_of_tpc, plans),
        model={
            "layouts": plans,
            "gpc_sizes": np.bincount([gpc for gpc in groups["gpc"] if gpc is not None]),
            "slices_resolved": die.slices.status == "resolved",
        },
    )
    by_launch = np.array([group_means(launch, tpcs) for launch in die.by_rep("load")])
    homes, page_bytes = die.slices.partition_of_slice, probed.provenance.device.page_bytes
    return Findings.joined(
        [
            Findings(quantities=group_quantities),
            hash_findings(die, partitions, probed.columns, page_bytes, job.rng("hash")),
            halves_findings(die),
            mirror_findings(by_launch, partition_of_tpc, homes, job.rng("mirror")),
            layout,
        ]
    )
