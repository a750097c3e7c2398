"""What may be true of an element. Each differs from the rest by more than its colour."""

from enum import Enum
from typing import Any

FAINT, ALARM, VIOLET = "#595959", "#c4300a", "#7a3fb8"


class State(Enum):
    """The value is what the key says."""

    FAULTY = "at fault"
    OUTSIDE = "out of bounds"
    WRONG = "wrong (≠ the right value)"
    UNSET = "unset: nothing gave it a value"
    UNREAD = "not read"
    PADDING = "padding"
    UNRECORDED = "touched by a part of the run that is not drawn"


FILLS = {
    State.WRONG: "#ff9d8a",
    State.UNSET: "#d9c2f7",
    State.PADDING: "#e3d9c3",
    State.UNRECORDED: "#b8b8b8",
}
LOOKS: dict[State, dict[str, Any]] = {
    State.FAULTY: {"ec": ALARM, "lw": 1.6, "zorder": 5},
    State.OUTSIDE: {"ec": ALARM, "lw": 1.5, "ls": (0, (2.5, 1.2)), "zorder": 5},
    State.WRONG: {"fc": FILLS[State.WRONG], "ec": ALARM, "lw": 0.8, "zorder": 3},
    State.UNSET: {"fc": FILLS[State.UNSET], "ec": VIOLET, "lw": 1.1, "ls": ":", "zorder": 3},
    State.UNREAD: {"ec": "none", "zorder": 3},  # the canvas strikes it through
    State.PADDING: {
        "fc": FILLS[State.PADDING],
        "ec": "#b5a88a",
        "lw": 0.6,
        "hatch": "xxxx",
        "zorder": 3,
    },
    State.UNRECORDED: {"fc": FILLS[State.UNRECORDED], "ec": "#999999", "lw": 0.6, "zorder": 3},
}
