"""Is there a card that can be used? If there is one that cannot, what is the cure?"""

import ctypes
import importlib.metadata
import sys
from dataclasses import dataclass
from functools import cache

from warpbook.compiler import nvrtc
from warpbook.errors import SetupError

_OLDEST_DRIVER = {12: 525, 13: 580}
_CUPY_WHEELS = ("cupy", "cupy-cuda11x", "cupy-cuda12x", "cupy-cuda13x")


@dataclass(frozen=True)
class Driver:
    cuda: tuple[int, int]
    """The newest CUDA version that it runs."""
    card: str | None
    arch: int = 0
    failure: str | None = None


@dataclass(frozen=True)
class Status:
    driver: Driver | None
    problem: str | None = None
    """Why the card cannot be used, and the cure."""

    @property
    def usable(self) -> bool:
        return bool(self.driver and self.driver.card and not self.problem)


@cache
def status() -> Status:
    driver = read_driver()
    return Status(driver, diagnose(driver, cupy_wheels(), _nvrtc_major()) if driver else None)


def cupy_wheels() -> dict[str, str]:
    wheels = {}
    for name in _CUPY_WHEELS:
        for distribution in importlib.metadata.distributions(name=name):
            wheels[name] = distribution.version
    return wheels


def read_driver() -> Driver | None:
    """Asks the driver itself: to CuPy, no driver and an old driver are the same error."""
    try:
        library = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None
    version, device, major, minor = (ctypes.c_int() for _ in range(4))
    library.cuDriverGetVersion(ctypes.byref(version))
    cuda = (version.value // 1000, version.value % 1000 // 10)
    if error := library.cuInit(0) or library.cuDeviceGet(ctypes.byref(device), 0):
        absent = error in (34, 100)  # CUDA_ERROR_STUB_LIBRARY, CUDA_ERROR_NO_DEVICE
        return Driver(cuda, None, failure=None if absent else f"CUDA error {error}")
    name = ctypes.create_string_buffer(256)
    library.cuDeviceGetName(name, len(name), device)
    library.cuDeviceGetAttribute(ctypes.byref(major), 75, device)  # COMPUTE_CAPABILITY_MAJOR
    library.cuDeviceGetAttribute(ctypes.byref(minor), 76, device)
    return Driver(cuda, name.value.decode(), 10 * major.value + minor.value)


def diagnose(driver: Driver, wheels: dict[str, str], nvrtc_major: int | None) -> str | None:
    if driver.failure:
        return (
            f"The NVIDIA driver is installed but does not start ({driver.failure}). "
            "Restart the machine; if `nvidia-smi` still fails, install the driver again."
        )
    if driver.card is None:
        return None
    if driver.cuda[0] < 12:
        return (
            f"The driver of your {driver.card} is too old: it runs CUDA {driver.cuda[0]}. "
            f"Install NVIDIA driver {_OLDEST_DRIVER[12]} or newer."
        )
    major = 13 if driver.cuda[0] >= 13 and driver.arch >= 75 else 12
    if not wheels:
        cure = nvrtc.install_command(major)
        return f"Your {driver.card} is there, but CuPy is not installed. Run {cure}."
    if len(wheels) > 1:
        return clashing_wheels(wheels, major)
    if major == 12 and ("cupy-cuda13x" in wheels or nvrtc_major == 13):
        need = f"driver {_OLDEST_DRIVER[13]}" if driver.arch >= 75 else "a card of sm_75"
        return (
            f"The CUDA 13 packages need {need} or newer, and your {driver.card} (sm_{driver.arch}) "
            f"has a driver for CUDA {driver.cuda[0]}.{driver.cuda[1]}. Run `pip uninstall -y "
            "cupy-cuda13x nvidia-cuda-nvrtc nvidia-cuda-runtime nvidia-cuda-cccl`, "
            f"then {nvrtc.install_command(major)}."
        )
    return None


def clashing_wheels(wheels: dict[str, str], major: int) -> str:
    return (
        f"{' and '.join(wheels)} are both installed, and overwrite each other. "
        f"Run `pip uninstall -y {' '.join(wheels)}`, then {nvrtc.install_command(major)}."
    )


def _nvrtc_major() -> int | None:
    try:
        return nvrtc.version()[0]
    except SetupError:
        return None
