"""warpbook: a CUDA workbook. docs/reference.md describes every name here."""

import importlib
from typing import Any

# Imported on first use, so that `import warpbook` costs nothing.
_HOMES = {
    "loading": ("load", "simulate"),
    "estimating.backend": ("estimate",),
    "problem.problem": ("Problem",),
    "problem.budget": ("Budget",),
    "course.puzzle": ("Puzzle",),
    "workspace.puzzles": ("puzzles",),
    "display.notebook": (
        "assembly",
        "bench",
        "check",
        "draw",
        "hint",
        "profile",
        "progress",
        "reset",
        "show",
        "solution",
        "step",
    ),
}
__all__ = ["has_gpu", "ops", "xp", *(name for names in _HOMES.values() for name in names)]


def __getattr__(name: str) -> Any:
    if name == "ops":
        return importlib.import_module("warpbook.ops")
    if name == "has_gpu":
        return importlib.import_module("warpbook.loading").has_gpu()
    if name == "xp":
        return importlib.import_module("warpbook.loading").default_backend().xp
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"warpbook.{module}"), name)
    raise AttributeError(f"module 'warpbook' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
