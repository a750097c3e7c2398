"""The cycles that each part of the card would need for a launch, if it worked alone."""

import math
from collections import defaultdict

from warpbook.estimating.caches import Caches, DramTraffic
from warpbook.estimating.card import Rates
from warpbook.estimating.frequencies import Frequencies
from warpbook.estimating.limits import Limit, multiplier_cycles, pipe_cycles
from warpbook.estimating.path import Request, walk
from warpbook.estimating.work import Site, Space, Work
from warpbook.simulator.access import AccessKind

_SCHEDULERS = 4
_SECTOR_BYTES = 32

ByLine = dict[int, float]


class Demands:
    def __init__(self, work: Work, rates: Rates) -> None:
        self.cycles: dict[Limit, ByLine] = defaultdict(lambda: defaultdict(float))
        """By PTX line."""
        self.read = self.written = 0.0
        self.load_store = self.port = self.l2 = 0.0
        """Of units that serve more than one limit."""
        self._work, self._rates, self._caches = work, rates, Caches(work, rates)
        self._rounds = math.ceil(work.blocks / rates.multiprocessors)
        self._share = max(self._rounds / work.blocks, work.busiest_block)
        """Of the grid's work, on the busiest multiprocessor."""
        self._waves = math.ceil(self._rounds / work.occupancy.blocks)
        self._requests: dict[int, Request] = {}
        self._dram: dict[int, DramTraffic] = {}
        self.cycles[Limit.LAUNCH][0] = rates.launch
        self.cycles[Limit.BLOCK_STARTS][0] = rates.block_start * work.blocks
        for site in work.sites:
            self._site(site)
        self._instructions()
        self._dram_time()
        self._hot_spots()
        self._latency()

    def _site(self, site: Site) -> None:
        rates, line = self._rates, site.ptx_line
        if site.space == Space.GLOBAL:
            self._global(site)
        elif site.space == Space.SHARED:
            passes = max(site.passes, site.retries * rates.shared_retry)
            self._use_load_store(
                Limit.ATOMICS if site.kind == AccessKind.ATOMIC else Limit.SHARED, line, passes
            )
            self._requests[line] = Request(passes / site.requests)
        elif site.space == Space.CONSTANT:  # at a fixed address it is an operand, and free
            operations = self._work.code.by_ptx_line.get(line, ())
            if any(each.opcode == "LDC" for each in operations):
                self.cycles[Limit.CONSTANT][line] += site.passes * rates.constant_pass * self._share

    def _global(self, site: Site) -> None:
        rates, misses = self._rates, self._caches.misses(site)
        passes = max(site.passes, site.lines * rates.l1_line)
        self._use_load_store(Limit.L1, site.ptx_line, passes)
        lines, sectors = site.lines * misses.l1_sectors, site.sectors * misses.l1_sectors
        limit = Limit.ATOMICS if site.kind == AccessKind.ATOMIC else Limit.L2
        port = self._use_l2(limit, site.ptx_line, site.kind, lines, sectors)
        self._use_dram(site.ptx_line, self._caches.dram(site, self._work.sites))
        passes = max(passes, port) / site.requests
        self._requests[site.ptx_line] = Request(passes, misses.waits_for_l2, misses.waits_for_dram)

    def _local(self, line: int, kind: AccessKind, requests: float, words: int) -> None:
        """Spills have no PTX of their own, and take a whole line for each word."""
        rates, caches = self._rates, self._caches
        lines, sectors = requests * words, requests * words * 4
        for site in self._work.sites:
            if (site.ptx_line, site.space, site.kind) == (line, Space.LOCAL, kind):
                lines, sectors = (requests * n / site.requests for n in (site.lines, site.sectors))
        passes = max(requests * words, lines * rates.l1_line)
        self._use_load_store(Limit.LOCAL, line, passes)
        beyond = caches.local_l1_misses if kind == AccessKind.LOAD else 1.0
        self._use_l2(Limit.LOCAL, line, kind, lines * beyond, sectors * beyond)
        size, visits = (n * caches.local_l2_misses for n in (sectors * _SECTOR_BYTES, lines))
        if kind == AccessKind.LOAD:
            self._use_dram(line, DramTraffic(read=size, read_visits=visits))
            self._requests[line] = Request(passes / requests, beyond, caches.local_l2_misses)
        else:
            self._use_dram(line, DramTraffic(written=size, write_visits=visits))

    def _use_load_store(self, limit: Limit, line: int, passes: float) -> None:
        self.cycles[limit][line] += passes * self._share
        self.load_store += passes * self._share

    def _use_l2(
        self, limit: Limit, line: int, kind: AccessKind, lines: float, sectors: float
    ) -> float:
        """Returns the cycles of all the multiprocessors' ways to the L2, added up."""
        rates = self._rates
        if kind == AccessKind.LOAD:
            whole = max(lines * rates.l2_line, sectors * rates.l2_sector)
            port = max(lines * rates.port_line, sectors / 2)
        else:
            whole = max(lines * rates.l2_store_line, sectors * rates.l2_store_sector)
            if limit == Limit.LOCAL:
                whole = lines * rates.l2_store_line + sectors * rates.l2_store_sector
            elif kind == AccessKind.ATOMIC:
                whole = sectors * rates.l2_atomic_sector
            port = lines * rates.port_line + sectors * rates.port_store_sector
        self.l2 += whole
        self.port += port * self._share
        self.cycles[limit][line] += max(whole, port * self._share)
        return port

    def _use_dram(self, line: int, traffic: DramTraffic) -> None:
        old = self._dram.get(line, DramTraffic())
        self._dram[line] = DramTraffic(*(a + b for a, b in zip(old, traffic, strict=True)))
        self.read += traffic.read
        self.written += traffic.written

    def _instructions(self) -> None:
        rates, share = self._rates, self._share
        multiplier: ByLine = defaultdict(float)
        for block, count in self._work.issued.items():
            each = count * share / _SCHEDULERS
            for operation in block.operations if count else ():
                line, opcode = operation.ptx_line, operation.opcode
                self.cycles[Limit.ISSUE][line] += each
                multiplier[line] += each * multiplier_cycles(operation)
                if pipe := pipe_cycles(operation):
                    self.cycles[pipe[0]][line] += each * pipe[1]
                elif opcode in ("SHFL", "MATCH", "REDUX"):
                    self._use_load_store(Limit.SHUFFLES, line, count)
                elif opcode == "BAR":
                    self.cycles[Limit.BARRIERS][line] += count * share * rates.barrier_warp
                elif opcode in ("LDL", "STL"):
                    kind = AccessKind.LOAD if opcode == "LDL" else AccessKind.STORE
                    self._local(line, kind, count, operation.width // 4)
        if sum(multiplier.values()) > sum(self.cycles[Limit.INTEGER].values()):
            self.cycles[Limit.INTEGER] = multiplier

    def _dram_time(self) -> None:
        rates, total = self._rates, self.read + self.written
        self.mixing = 2 * min(self.read, self.written) / total if total else 0.0
        speed = rates.dram_read_bytes * (1 - self.mixing) + rates.dram_mixed_bytes * self.mixing
        for line, each in self._dram.items():
            visits = each.read_visits * rates.dram_read_visit
            visits += each.write_visits * rates.dram_write_visit
            self.cycles[Limit.DRAM][line] = max((each.read + each.written) / speed, visits)

    def _hot_spots(self) -> None:
        spots, rates = self._work.hot_spots, self._rates
        cycles = max(spots.slice_turns * rates.slice_turn, spots.float_turns * rates.float_turn)
        sites = [each for each in self._work.sites if each.array and each.kind == AccessKind.ATOMIC]
        turns = sum(site.sectors for site in sites)
        for site in sites:
            by_line = self.cycles[Limit.ATOMICS]
            by_line[site.ptx_line] = max(by_line[site.ptx_line], cycles * site.sectors / turns)
        # Where all blocks run at once and each warp ends with one atomic, nothing overlaps those.
        warps = self._work.blocks * self._work.occupancy.block_warps
        come_last = self._waves == 1 and all(site.requests <= warps for site in sites)
        self.hot_atomics, self.last_atomics = (0.0, cycles) if come_last else (cycles, 0.0)

    def _latency(self) -> None:
        work, waves = self._work, self._waves
        one = self._walk(work.typical_path)
        self.lifetime = sum(one.values())
        self.memory_waits = sum(one.get(line, 0.0) for line in self._requests) / self.lifetime
        far = (line for line, request in self._requests.items() if request.waits_for_l2)
        self.round_trips = sum(one.get(line, 0.0) for line in far) / self._rates.dram_latency
        typical = {line: waves * time for line, time in one.items()}
        typical[0] = typical.get(0, 0.0) + (waves - 1) * self._rates.block_turnover
        if work.longest_path != work.typical_path:
            typical = max(typical, self._walk(work.longest_path), key=lambda e: sum(e.values()))
        self.cycles[Limit.LATENCY] = typical

    def _walk(self, runs: Frequencies) -> ByLine:
        work = self._work
        return walk(work.code, runs, self._requests, work.occupancy.block_warps, self._rates)
