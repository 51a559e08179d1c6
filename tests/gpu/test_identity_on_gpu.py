"""The probes of topology and sm_identity, on a real GPU."""

import numpy as np

from l2atlas.experiments import load_part
from l2atlas.gpu.clock import settle_clock, sm_ids
from l2atlas.gpu.single_loads import measure_single_loads
from l2atlas.models.geometry.sm_groups import UNKNOWN, gpcs_from_clusters
from l2atlas.observations import maps


def test_single_loads_take_a_chain_s_latency_and_a_constant(probe_job):
    job = probe_job("map")
    buffer, offsets = job.self_pointing_lines(8)
    chains = maps.to_latency_map(job.map_lines(buffer, offsets, 1).columns).mean("load")
    settle_clock(job.gpu, job.timing.clock_tolerance)
    singles = measure_single_loads(
        job.gpu,
        buffer.addresses(offsets),
        loads=128,
        shots=1,
        timing=job.timing,
        order=job.rng().permutation,
    )
    overhead = singles.cycles[0].mean(axis=-1) - chains
    assert 0 < overhead.mean() < 100
    assert overhead.std() < 1


def test_clusters_never_split_a_tpc_between_gpcs(gpu, probe_job):
    (measurement,) = load_part("topology", "probe").probe(probe_job("topology"))
    sms = sm_ids(gpu)
    assert np.array_equal(measurement.facts["counters"][:, 0], sms)
    gpcs = gpcs_from_clusters(sms, measurement.facts["clusters"])
    assert (gpcs != UNKNOWN).any() == bool(gpu.attribute("CLUSTER_LAUNCH"))
    assert np.array_equal(gpcs[::2], gpcs[1::2])
