"""Says in a sentence how one curve differs from another."""

from warpbook.estimating.card import ERROR
from warpbook.timing.results import Point, Series

_NOISE = 0.03


def difference(now: Series, before: Series, axis: str) -> str | None:
    """At the largest size where they differ. None if they have no size in common."""
    earlier = {point.size: point for point in before.points}
    pairs = [(point, earlier[point.size]) for point in now.points if point.size in earlier]
    if not pairs:
        return None
    differing = [pair for pair in pairs if _differ(*pair, estimated=now.estimated)]
    new, old = (differing or pairs)[-1]
    ratio = old.microseconds / new.microseconds
    where = f"at {new.size:,} elements" if axis == "elements" else f"at {axis} {new.size:,}"
    if differing:
        times = max(ratio, 1 / ratio)
        digits = 2 if times < 1.15 else 1 if times < 20 else 0
        change = f"{times:,.{digits}f} times as {'fast' if ratio > 1 else 'slow'} {where}"
        if differing[-1] is not pairs[-1]:
            change += ", and about the same above that"
    else:
        doubt = f"the model's error of {ERROR:.0%}" if now.estimated else "the timing's noise"
        less_or_more = f"{abs(1 / ratio - 1):.0%} {'less' if ratio > 1 else 'more'} time"
        seen = less_or_more if abs(ratio - 1) >= 0.005 else "the same time"
        change = f"{seen} {where}, which is within {doubt}"
    new_limit, old_limit = now.limits.get(new.size), before.limits.get(new.size)
    if not (new_limit and old_limit):
        return f"{change}."
    limit = "the limit" if now.estimated else "the estimated limit on an H100"
    if new_limit == old_limit:
        return f"{change}; {limit} is still {new_limit}."
    return f"{change}; {limit} moved from {old_limit} to {new_limit}."


def _differ(new: Point, old: Point, *, estimated: bool) -> bool:
    slower, faster = sorted((new, old), key=lambda point: -point.microseconds)
    margin = ERROR if estimated else _NOISE
    is_apart = slower.microseconds > (1 + margin) * faster.microseconds
    return is_apart and slower.fastest > faster.slowest
