"""The groups, hash, symmetry and floor plan of one die, from its first map and the probe."""

import numpy as np

from l2atlas.errors import InputError, NotSupportedError
from l2atlas.experiments.findings import Findings
from l2atlas.experiments.shared.analysing import AnalysisJob
from l2atlas.experiments.shared.slice_maps import map_and_slices
from l2atlas.experiments.topology import exports
from l2atlas.experiments.topology.floor_plan import distance_quantities, fit_floor_plans
from l2atlas.experiments.topology.groups import find_groups, gpc_quantities, tpc_quantities
from l2atlas.experiments.topology.partition_hash import hash_findings
from l2atlas.experiments.topology.spec import Analysis
from l2atlas.experiments.topology.symmetries import halves_findings, mirror_findings
from l2atlas.models.geometry.sm_groups import UNKNOWN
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
    groups = find_groups(die, probed.provenance.facts)
    partition_of_tpc = np.zeros(groups.tpcs.max() + 1, np.int64)
    partition_of_tpc[groups.tpcs] = partitions.of_sm
    loads = die.mean("load")
    by_launch = np.array([group_means(launch, groups.tpcs) for launch in die.by_rep("load")])
    floor_plans = fit_floor_plans(group_means(loads, groups.tpcs), partition_of_tpc)

    page_bytes = probed.provenance.device.page_bytes
    homes = die.slices.partition_of_slice
    distance = distance_quantities(
        loads, groups.tpcs, partition_of_tpc, job.settings.folds, job.rng("cells")
    )
    layout = Findings(
        quantities=distance,
        exports=exports.die_tables(die, groups, partition_of_tpc, floor_plans),
        model={
            "layouts": floor_plans,
            "gpc_sizes": np.bincount(groups.gpcs[groups.gpcs != UNKNOWN]).tolist(),
            "slices_resolved": die.slices.status == "resolved",
        },
    )
    return Findings.joined(
        [
            Findings(quantities=tpc_quantities(die, groups) + gpc_quantities(die, groups)),
            hash_findings(die, partitions, probed.columns, page_bytes, job.rng("hash")),
            halves_findings(die),
            mirror_findings(by_launch, partition_of_tpc, homes, job.rng("mirror")),
            layout,
        ]
    )
