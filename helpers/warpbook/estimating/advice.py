"""One sentence on what to try. It names a cause only where the counts show it."""

import math

from warpbook.estimating.card import H100
from warpbook.estimating.estimate import Estimate, LaunchEstimate
from warpbook.estimating.limits import Limit
from warpbook.estimating.work import Site, Space, Work
from warpbook.occupancy import WARP_THREADS, Cap
from warpbook.words import plural

_NEAR_THE_LIMIT = 0.85
_WASTEFUL = 1.3
_FEW_THREADS = 20
_ARITHMETIC = (Limit.ISSUE, Limit.FP32, Limit.INTEGER, Limit.FP64, Limit.SPECIAL)

_PLAIN = {
    Limit.BLOCK_STARTS: "Blocks end faster than the card can start them: give each more work.",
    Limit.LOCAL: "{line} goes to local memory: index local arrays with constants, or keep fewer "
    "values alive, so that they stay in registers.",
    Limit.CONSTANT: "{line} reads constant memory, which serves one address at a time: use shared "
    "memory where a warp's threads read different elements.",
    Limit.SHUFFLES: "{line} shuffles most: let each thread combine more values before it does.",
    Limit.ISSUE: "{line} issues most instructions: do less for each element, or give each thread "
    "several elements, so that they share the indexing.",
    Limit.FP32: "{line} keeps the FP32 pipe busy: only less arithmetic would make it faster.",
    Limit.INTEGER: "{line} keeps the integer pipe busy, which also compares: move index arithmetic "
    "out of loops, and divide only by constants.",
    Limit.FP64: "{line} computes in double, at half of float's rate or less: write 0.5f and expf, "
    "not 0.5 and exp, where float will do.",
    Limit.SPECIAL: "{line} keeps the XU pipe busy, which does exp, roots, division and "
    "conversions: compute such a value once and keep it, or multiply by a reciprocal.",
    Limit.BARRIERS: "{line} has the busiest barrier: give each thread more work between barriers.",
    Limit.ATOMICS: "{line} has the busiest atomic: combine values in each thread, warp or block "
    "first, so that fewer atomics are left.",
}


def advise(estimate: Estimate, needed_bytes: int) -> str:
    """`needed_bytes` are each input read once, and each output written once."""
    limits, limit = estimate.limits, estimate.limit
    passes = estimate.dram_bytes / max(needed_bytes, 1)
    if limit == Limit.LAUNCH:
        if len(estimate.launches) > 1:
            return f"{len(estimate.launches)} launches take longer than their work: make fewer."
        return "The launch takes longer than the work, so no edit will gain much at this size."
    if limit == Limit.DRAM and passes < _WASTEFUL:
        if limits[Limit.L2] > _NEAR_THE_LIMIT * limits[limit]:
            limit = Limit.L2
        elif limits[limit] > _NEAR_THE_LIMIT * estimate.microseconds:
            return "It runs at about the memory's speed, on no more than the bytes that it needs."
        else:  # the next largest keeps the memory from its peak, unless it only counts when largest
            others = limits.keys() - {Limit.DRAM, Limit.L2, Limit.LAUNCH, Limit.BLOCK_STARTS}
            limit = max(sorted(others), key=limits.__getitem__)
    launch = max(estimate.launches, key=lambda each: each.prediction.limits[limit])
    number = launch.prediction.worst_lines[limit]
    line = f"Line {number}" if number else f"`{launch.work.kernel}`"
    return _particular(limit, launch, line, passes) or _PLAIN[limit].format(line=line)


def _particular(limit: Limit, launch: LaunchEstimate, line: str, passes: float) -> str | None:
    work = launch.work
    sites = [
        site
        for site in work.sites
        if work.source_lines.get(site.ptx_line) == launch.prediction.worst_lines[limit]
    ]
    if limit in (Limit.DRAM, Limit.L2, Limit.L1):
        if scattered := _scattered(sites, line):
            return scattered
        if limit == Limit.DRAM:
            return (
                f"It moves {passes:.1f} times the bytes that the job needs: keep values in "
                "registers or shared memory, so that each is read and written once."
            )
    if limit in (Limit.LATENCY, Limit.L2, Limit.L1, *_ARITHMETIC) and (idle := _idle(work)):
        return idle
    if limit in (Limit.L2, Limit.L1):
        return f"{line} asks most of the {limit}: load a value once, and use it several times."
    if limit == Limit.SHARED:
        return _shared(sites, line)
    if limit == Limit.LATENCY:
        return _waiting(work, line, is_load=any(site.space == Space.GLOBAL for site in sites))
    if limit in _ARITHMETIC and work.active_threads < _FEW_THREADS:
        return (
            f"Only {work.active_threads:.0f} of a warp's 32 threads are active on average: let "
            "neighbouring threads take the same branches, and all have work."
        )
    return None


def _scattered(sites: list[Site], line: str) -> str | None:
    in_global = (site for site in sites if site.space == Space.GLOBAL)
    site = max(in_global, key=lambda each: each.sectors, default=None)
    if site is None:
        return None
    sectors, enough = site.sectors / site.requests, math.ceil(site.bytes / site.requests / 32)
    if sectors < _WASTEFUL * enough + 0.5:
        return None
    return (
        f"{line} takes {sectors:.0f} sectors a request, where {enough} would hold its bytes: let "
        "neighbouring threads touch neighbouring addresses."
    )


def _shared(sites: list[Site], line: str) -> str:
    in_shared = [site for site in sites if site.space == Space.SHARED]
    passes = sum(site.passes for site in in_shared)
    enough = sum(max(site.requests, site.bytes / 128) for site in in_shared)
    if passes > _WASTEFUL * enough:
        return (
            f"{line} has bank conflicts, and takes {passes / enough:.1f} times the passes that it "
            "needs: pad the rows, or let neighbouring threads take neighbouring words."
        )
    return f"{line} asks most of shared memory: hold values in registers, and use each more often."


def _idle(work: Work) -> str | None:
    if 2 * work.blocks > H100.multiprocessors:
        return None
    return (
        f"The grid has {plural(work.blocks, 'block')} for {H100.multiprocessors} multiprocessors: "
        "spread the work over more blocks."
    )


def _waiting(work: Work, line: str, *, is_load: bool) -> str:
    occupancy = work.occupancy
    offered = math.ceil(work.blocks / H100.multiprocessors)
    warps = min(offered, occupancy.blocks) * occupancy.block_warps
    if 2 * warps <= occupancy.max_warps:
        if offered < occupancy.blocks:
            cure = "launch more threads"
        elif occupancy.cap == Cap.BLOCKS:
            cure = f"launch blocks of {4 * WARP_THREADS} threads or more"
        else:
            cure = f"use less of what caps them, which is {occupancy.cap}"
        return f"A multiprocessor has only {plural(warps, 'warp')} to hide a wait behind: {cure}."
    if is_load:
        return (
            f"Warps wait longest for {line.lower()}: have each thread start several loads, or "
            "wider ones, before it uses the first."
        )
    return (
        f"Warps wait longest for {line.lower()}: give each thread more work that does not depend "
        "on the step before."
    )
