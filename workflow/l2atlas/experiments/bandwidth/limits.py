"""The hardware limit that explains each path's rate."""

from typing import Any, NamedTuple

import numpy as np

from l2atlas.experiments.bandwidth.rates import SATURATED, SLACK, Rates, bus_gb_per_s


class Limit(NamedTuple):
    gb_per_s: float
    what: str


def slice_port(rates: Rates) -> tuple[int, float]:
    """Its width in bytes, which is the nearest power of two, and the MHz that this implies."""
    width = 2 ** round(np.log2(rates.value / rates.sm_ghz))
    return width, 1e3 * rates.value / width


def find_limits(rates: dict[str, Rates], facts: dict[str, Any]) -> dict[str, Limit]:
    sm = rates["sm"]
    sm_width = 2 ** int(np.ceil(np.log2(sm.value / sm.sm_ghz)))

    def sm_ports(count: int) -> Limit:
        return Limit(count * sm_width * sm.sm_ghz, f"the ports of {count} SMs")

    limits = {
        "sm": Limit(sm_width * sm.sm_ghz, f"a port of {sm_width} B at the SM clock (inferred)"),
        "l2_shared": sm_ports(len(facts["sms"])),  # Reads of one line merge on the way.
    }
    limits["l2"] = limits["l2_near"] = _whole_l2_limit(rates, facts, limits["l2_shared"])
    if port := rates.get("slice"):
        what = "a port of {} B at {:,.0f} MHz (inferred)".format(*slice_port(port))
        limits["slice"] = Limit(port.value, what)
        for path in rates.keys() & {"tpc", "gpc", "between_partitions_one_way"}:
            count = int(np.ceil(rates[path].value / port.value / 1.02))  # Both rates are noisy.
            limits[path] = Limit(count * port.value, f"{count} ports like a slice's (inferred)")
    for group in rates.keys() & {"tpc", "gpc"}:
        count = int(np.median(rates[group].sms))
        if rates[group].value >= SATURATED * count * sm.value:
            limits[group] = sm_ports(count)
    if one_way := rates.get("between_partitions_one_way"):
        limits["between_partitions"] = Limit(2 * one_way.value, "two directions")
    if bus := bus_gb_per_s(facts):
        bits, mhz = facts["memory_bus_bits"], facts["memory_khz"] / 1e3
        limits["dram"] = Limit(bus, f"a bus of {bits} bits at 2 x {mhz:,.0f} MHz")
    return limits


def _whole_l2_limit(rates: dict[str, Rates], facts: dict[str, Any], of_sms: Limit) -> Limit:
    """The tightest of the SMs, the slices and the GPCs. In a tie, the earlier of them."""
    sms, slices, limits = len(facts["sms"]), len(facts["partition_of_slice"]), [of_sms]
    if "slice" in rates:
        limits.append(Limit(slices * rates["slice"].value, f"{slices} slices"))
    if (gpcs := rates.get("gpc")) and gpcs.sms.sum() == sms:
        total = gpcs.by_case.sum()
        if total < SATURATED * sms * rates["sm"].value:  # Otherwise its SMs set a GPC's rate.
            limits.append(Limit(total, f"{len(gpcs.cases)} GPCs"))
    return next(limit for limit in limits if limit.gb_per_s <= SLACK * min(limits).gb_per_s)
