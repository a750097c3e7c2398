"""Small pieces of English that messages share."""

from collections.abc import Sequence


def plural(count: int, noun: str) -> str:
    """Such as "1 block" or "2,048 blocks"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(words: Sequence[str]) -> str:
    """Such as "a, b and c"."""
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} and {words[-1]}"
