"""Looks over the installation, and tries it out."""

import platform
import sys

from warpbook.checking.check import check
from warpbook.compiler import assembly, nvrtc
from warpbook.course.course import own_course
from warpbook.errors import WarpbookError
from warpbook.gpu import probe


def examine() -> tuple[list[tuple[str, str]], list[str]]:
    """What was found for each part, and the problems, each with its cure."""
    status, wheels = probe.status(), probe.cupy_wheels()
    driver, problems = status.driver, [status.problem] if status.problem else []
    rows = [
        ("Python", f"{platform.python_version()} on {sys.platform}, in {sys.prefix}"),
        ("driver", "for CUDA {}.{}".format(*driver.cuda) if driver else "none"),
        (
            "card",
            f"{driver.card}, sm_{driver.arch}"
            if driver and driver.card
            else "none: the simulator runs the kernels",
        ),
        ("CuPy", ", ".join(f"{name} {version}" for name, version in wheels.items()) or "none"),
    ]
    if len(wheels) > 1 and not problems:
        problems.append(probe.clashing_wheels(wheels, 13))
    parts = {
        "NVRTC": lambda: "{}.{}".format(*nvrtc.version()),
        "headers": lambda: ", ".join(nvrtc.header_folders()),
        "a trial check": _trial,
        "disassembler": assembly.disassembler,
    }
    for part, look in parts.items():
        try:
            rows.append((part, look()))
        except WarpbookError as error:
            rows.append((part, "fails"))
            problems.append(str(error))
            break
    return rows, problems


def _trial() -> str:
    report = check(own_course().find("add_10").problem)
    if not report.passed:
        raise WarpbookError(f"The solution of add_10 fails here: {report.findings[0]}")
    return f"passes on the {report.card}" if report.card else "passes in the simulator"
