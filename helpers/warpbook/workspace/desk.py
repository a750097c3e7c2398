"""Whether this process was started from the desk, which is what `warpbook lab` opens."""

import os

DESK_VARIABLE = "WARPBOOK_DESK"


def is_at_desk() -> bool:
    """True in the desk's kernels and terminals. There, edited files are saved before a run."""
    return DESK_VARIABLE in os.environ
