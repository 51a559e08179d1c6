"""A small partitioned L2 with a planted set hash, which plays traces as the GPU would.

It shares no code with the simulator under test.
"""

import random
from collections import defaultdict
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from types import SimpleNamespace

import numpy as np

from l2atlas.experiments.sets import bench, copy_directory, eviction_sets, one_set, probe
from l2atlas.experiments.sets.bench import line_steps, split_like
from l2atlas.gpu import trace_player as actions
from tests.experiment_runs import planted_gpu

SLICES, MODULUS, COLUMNS, BLOCK_LINES, PAGE_LINES = 6, 3, 8, 16, 256
FIRST_LINE = 1234 * PAGE_LINES  # The buffer's physical address.
SMS = np.arange(16)
CYCLES = {"hit": 260, "far": 200, "dram": 300}


def parity(values, mask):
    return np.bitwise_count(values & mask).astype(int) % 2


@dataclass
class PlantedL2:
    sets: int = 24
    ways: int = 4
    policy: str = "lru"
    partitions: int = 2
    dirty_ways: int = 2
    persisting_ways: int = 1
    hashed: bool = True  # Otherwise nearby lines of a slice swap their sets at random.
    pinned: tuple = ()  # The slice and set in which another line holds a way for good.
    strays: float = 0.0  # The chance, after each access, that other traffic brings in a line.
    directory_banks: int = 0  # Of eight sets, whose entries each list the copies of two lines.
    directory_ways: int = 3
    steps_per_sm = 4096

    @property
    def l2_bytes(self):
        return SLICES * self.sets * self.ways * 128

    @cached_property
    def noise(self):
        return random.Random(0)

    @cached_property
    def places(self):
        """The slice of each line, the set of its home and that of its copy."""
        rng, line = np.random.default_rng(5), FIRST_LINE + np.arange(1 << 16)
        chunk = 1 << self.sets.bit_length() - 1
        rows = np.lcm(MODULUS * BLOCK_LINES, chunk * SLICES) // BLOCK_LINES
        table = rng.permutation(MODULUS * COLUMNS).reshape(MODULUS, COLUMNS) % SLICES
        slices = np.tile(table, (rows // MODULUS, 1))
        column = sum(parity(line, mask) << i for i, mask in enumerate((0x512, 0x2A24, 0x1348)))
        turn, row = np.divmod(line // BLOCK_LINES, rows)
        rank = np.zeros_like(slices)
        for number in range(SLICES):
            rank[slices == number] = 2 * np.arange(np.sum(slices == number))
        span = rows * BLOCK_LINES // SLICES
        found = []
        for place in (rank, rank ^ 2):
            index = turn * span + place[row, column]
            xor = np.random.default_rng(6).integers(chunk, size=1 << 17)[index // chunk]
            found.append((index ^ xor ^ parity(line, 0x281) ^ parity(line, 0x480) << 1) % self.sets)
        self.indices = turn * span + rank[row, column]
        if not self.hashed:
            for sets, number in product(found, range(SLICES)):
                lines = np.flatnonzero(slices[row, column] == number)
                for part in np.array_split(lines, len(lines) // self.sets):
                    sets[part] = rng.permutation(sets[part])
        return slices[row, column], *found

    @cached_property
    def entries(self):
        """The directory set of each line, and its entry."""
        line, index = FIRST_LINE + np.arange(1 << 16), self.indices
        keys = np.random.default_rng(7).integers(8, size=1 << 17)[index // 16]
        bank = (index // 16 + index // 256) % self.directory_banks
        sets = 8 * bank + (index % 16 // 2 ^ keys ^ parity(line, 0x480))
        return list(zip(sets.tolist(), (line // 2).tolist(), strict=True))

    def play(self, sms, lists, after=0):
        order = np.argsort(after + np.zeros(len(lists)), kind="stable")
        played = [lists[number] for number in order]
        cycles = split_like(self.in_turn(np.array(sms)[order], played), played)
        return np.concatenate([cycles[place] for place in np.argsort(order)])

    def chase(self, kernel, chain, sampling, sm):
        lap = chain.start // 128 + np.random.default_rng(chain.key).permutation(chain.nodes)
        cycles = self.play([sm], [line_steps(np.tile(lap, 3))])[-len(lap) :]
        return SimpleNamespace(cycles=cycles * sampling.steps)

    def in_turn(self, sms, lists):
        self.held = defaultdict(lambda: [Line(-1 - way) for way in range(self.ways)])
        self.in_dram, self.directory = set(), defaultdict(dict)
        if self.pinned:
            self.held[self.pinned][0].priority = 2
        if not hasattr(self, "listed"):
            self.listed = list(zip(*(values.tolist() for values in self.places), strict=True))
        played = zip(sms, lists, strict=False)
        return np.array(
            [self.step(int(sm), s) for sm, steps in played for s in steps.tolist()], int
        )

    def step(self, sm, step):
        action, offset = divmod(step, 1 << actions.OFFSET_BITS)
        line, sector = divmod(offset, 4)
        number, home_set, copy_set = self.listed[line]
        home, copy = self.held[number, home_set], self.held[number ^ 1, copy_set]
        if self.strays and self.noise.random() < self.strays:
            self.touch(self.held[number, self.noise.randrange(self.sets)], -99, 0, 0, True)
        if action == actions.DISCARD:
            return 0
        if action == actions.READ_BACK:
            return 0 if line in self.in_dram else actions.NOT_STORED
        cycles = CYCLES["hit"] + sm + 2 * number
        if sm % self.partitions != number % self.partitions:
            if action not in (actions.STORE, actions.ATOMIC) and self.touch(
                copy, line, sector, action, False
            ):
                return cycles
            cycles += CYCLES["far"]
            if self.directory_banks and action not in (actions.STORE, actions.ATOMIC):
                self.list_copy(number, line, copy)
        return cycles + CYCLES["dram"] * (not self.touch(home, line, sector, action, True))

    def list_copy(self, number, line, copy):
        row, entry = self.entries[line]
        listed = self.directory[number, row]  # Oldest first, each with the sets of its copies.
        was_full = len(listed) >= self.directory_ways
        listed[entry] = listed.pop(entry, {}) | {line: copy}
        while was_full and len(listed) >= self.directory_ways:
            for lost, held in listed.pop(next(iter(listed))).items():
                for way in [way for way in held if way.number == lost]:
                    held.remove(way)
                    held.insert(0, Line(-99))

    def touch(self, held, number, sector, action, at_home):
        """`held` is a set's lines, oldest first."""
        line = next((line for line in held if line.number == number), None)
        if line is None:
            victim = min(held, key=lambda line: line.priority)
            if self.policy == "random":
                victim = held[hash((number, held[0].number, 1)) % self.ways]
            held.remove(victim)
            held.append(line := Line(number))
        elif self.policy == "lru":
            held.remove(line)
            held.append(line)
        hit = line.sectors >> sector & 1
        line.sectors |= 1 << sector if action == actions.STORE else 3 << (sector & 2)
        if action == actions.EVICT_LAST and at_home:
            line.priority = 1
            for older in [line for line in held if line.priority == 1][::-1][
                self.persisting_ways :
            ]:
                older.priority = 0
        elif line.priority < 1:
            line.priority = -(action == actions.EVICT_FIRST)
        if action == actions.STORE:
            line.dirty = True
            for older in [line for line in held if line.dirty][: -self.dirty_ways]:
                older.dirty = False
                self.in_dram.add(older.number)
        return hit


class Line:
    def __init__(self, number):
        self.number, self.sectors, self.priority, self.dirty = number, 0, 0, False


def plug_in(l2, monkeypatch):
    """A GPU on which the probe finds this cache. The slices' labels are given, not timed."""

    words = type("Words", (), {"data": SimpleNamespace(ptr=0), "__getitem__": lambda s, i: s})()
    stand_ins = {
        "Chaser": lambda gpu, size: SimpleNamespace(
            buffer=SimpleNamespace(words=words, size=size), link=lambda chain: None, chase=l2.chase
        ),
        "Timetable": lambda *_: SimpleNamespace(sms=SMS),
        "TracePlayer": lambda *_: l2,
        "confirmed_labeller": lambda *_: lambda addresses: l2.places[0][addresses // 128],
        "largest_set_aside": lambda gpu: l2.l2_bytes // 2,
        "current_set_aside": lambda: l2.l2_bytes * l2.persisting_ways // l2.ways,
        "persisting_window": lambda gpu, address, size, set_aside: nullcontext(set_aside),
        "set_aside": nullcontext,
    }
    unused = ("require_tracing", "settle_clock", "borrow", "map_slices")
    for name, stand_in in (stand_ins | dict.fromkeys(unused, lambda *_: None)).items():
        monkeypatch.setattr(probe, name, stand_in)
    # The planted cache has no noise, so one launch of shorter traces does.
    for module in (bench, eviction_sets, probe):
        monkeypatch.setattr(module, "LAUNCHES", 1)
    for module in (eviction_sets, copy_directory):
        monkeypatch.setattr(module, "ROUNDS", 32)
    monkeypatch.setattr(copy_directory, "_HELD_PER_SPARE", l2.directory_ways)
    monkeypatch.setattr(one_set, "_ACCESSES", 512)
    monkeypatch.setattr(probe, "_TRAINING_PAGES", 16)
    monkeypatch.setattr(probe, "_KEY_LINES", 64)
    monkeypatch.setattr(probe, "_SIZES_PER_OCTAVE", 2)
    gpu = planted_gpu(l2.l2_bytes, attributes={"MAX_ACCESS_POLICY_WINDOW_SIZE": 1 << 27})
    gpu.page_bytes = PAGE_LINES * 128
    return gpu
