"""Planted and shipped dies, taken through the real analyses to their verdicts."""

from dataclasses import replace

import numpy as np

from l2atlas import paths
from l2atlas.arrays import flatten_grid
from l2atlas.config import load_config
from l2atlas.experiments import describe, load_part
from l2atlas.experiments.findings import ALL, SHIPPED, Result, in_reading_order
from l2atlas.observations import store
from l2atlas.observations.provenance import DeviceInfo
from l2atlas.report.verdicts.judging import judge_claims
from tests.experiment_runs import analysed, reloaded
from tests.planted import PlantedDie
from tests.stored_maps import save_map

L40 = "NVIDIA L40"


def l40(seed, sms=142, slices=24):
    """As in the abstract: additive R² 0.87, 0.98 with one rank-1 term, and two equal halves."""
    rng, half = np.random.default_rng(seed), 2 * -(-sms // 4)

    def centred(size):
        values = rng.uniform(size=size)
        return (values - values.mean()) / values.std()

    a, u = (np.resize(centred(half // 2).repeat(2), sms) for _ in range(2))
    b, v = centred(slices), centred(slices)
    rest = rng.normal(0, 2.8, (sms // 2, slices)).repeat(2, axis=0)
    load = (
        279 + 15.5 * a[:, None] + 10 * b + 6.6 * np.outer(u, v) + rest - rest.mean(axis=1)[:, None]
    )
    cycles = {"load": load, "atomic": load + 12}
    return PlantedDie(np.arange(sms), np.zeros(sms, int), np.zeros(slices, int), cycles)


def mapped(folder, die, number, model=L40, chip="8.9", preset="default", **provenance):
    """The results of map, die_identity and topology for a die measured with this preset."""
    settings, die_id = load_config({"preset": preset}).map, f"{number:08x}"
    device = DeviceInfo(f"card-{die_id}", model, die_id, len(die.sms), 96 << 20, 1 << 21, chip)
    maps = [
        save_map(
            folder,
            die,
            number,
            lines=settings.lines,
            reps=settings.repeat_launches if repeat else settings.launches,
            seed=10 * number + repeat,
            **{"device": device, "repeat": repeat, "run": preset} | provenance,
        )
        for repeat in range(settings.repeats)
    ]
    pages = flatten_grid(
        page=0, sm=die.sms[:3, None], offset=128 * np.arange(16), loads=1, window_cycles=300
    )
    facts = {"sm_mhz": 1500, "clusters": [], "counters": [[sm, 0, 0] for sm in die.sms.tolist()]}
    probed = replace(store.read_header(maps[0]).provenance, experiment="topology", facts=facts)
    topology = store.save(folder, probed, pages, describe("topology").columns)
    return [
        analysed("map", *maps),
        analysed("die_identity", *maps),
        analysed("topology", topology, maps[0]),
    ]


def shipped(folder, experiment, device="h100-96f35309", edit=lambda columns: columns):
    """The result of a shipped die's observations, after `edit` has changed a copy of them."""
    source, copies = describe(experiment).reads[0], []
    for path in sorted((paths.SHIPPED / device / "default").glob(f"{source}.*")):
        observation = store.read(path)
        columns = edit(observation.columns)
        copies.append(store.save(folder, observation.provenance, columns, describe(source).columns))
    return replace(analysed(experiment, *copies), origin=SHIPPED)


def with_comparisons(results, folder):
    """These results, and those that span their dies."""
    results = in_reading_order(results)
    for name in ("map", "die_identity"):
        dies = [die for die in results if die.experiment == name and not die.unsupported]
        findings = load_part(name, "fleet").combine(dies, getattr(load_config(), name).analysis)
        results.append(reloaded(Result(name, ALL, ALL, "", findings), folder))
    return results


def groups_of(claim, results):
    return next(found.groups for found in judge_claims(results) if found.name == claim)


def verdict_of(claim, *results):
    (group,) = groups_of(claim, results)
    return group.verdict
