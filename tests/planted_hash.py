"""Hashes from physical address to slice, written without the project's own model."""

import numpy as np


def planted_hash(modulus, block_shift, parities, slices, seed=0):
    """Its masks reach far above any page, and skip bit 7 as Hopper's do."""
    rng = np.random.default_rng(seed)
    low_bits = rng.permutation(np.arange(8, max(block_shift, 8 + parities)))[:parities]
    taken = sum(1 << int(bit) for bit in low_bits) | 0xFF
    masks = [int(rng.integers(1 << 40)) & ~taken | 1 << int(bit) for bit in low_bits]
    table = rng.permutation(np.resize(np.arange(slices), modulus << parities)).reshape(modulus, -1)

    def slice_of(physical):
        physical = np.asarray(physical, np.int64)
        column = sum(
            (np.bitwise_count(physical & m) & 1).astype(int) << i for i, m in enumerate(masks)
        )
        return table[(physical >> block_shift) % modulus, column]

    return slice_of


def scattered_pages(slice_of, pages, page_bytes, seed):
    """[page, line], at random physical addresses."""
    starts = np.random.default_rng(seed).integers(1 << 36, size=pages) // page_bytes * page_bytes
    return slice_of(starts[:, None] + np.arange(0, page_bytes, 128))


def with_errors(labels, share):
    rng = np.random.default_rng(0)
    wrong = rng.integers(labels.max() + 1, size=labels.shape)
    return np.where(rng.random(labels.shape) < share, wrong, labels)


def plant_in(machine, slice_of):
    """Give a synthetic GPU this hash."""
    memory, settings = machine.memory, machine.settings
    memory.slice_of = lambda addresses: slice_of(
        memory.physical(addresses) + (settings.page_shift << 30)
    )
