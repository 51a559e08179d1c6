"""Sizes in bytes, as people write them."""

KIB, MIB, GIB = 2**10, 2**20, 2**30
BYTES_PER_UNIT = {"GiB": GIB, "MiB": MIB, "KiB": KIB, "B": 1}
LINE_BYTES = 128  # The unit in which buffers are mapped.
SECTOR_BYTES = 32  # The least that a cache fetches.


def format_size(size: float) -> str:
    unit = next((unit for unit, bytes_ in BYTES_PER_UNIT.items() if abs(size) >= bytes_), "B")
    return f"{size / BYTES_PER_UNIT[unit]:.4g} {unit}"
