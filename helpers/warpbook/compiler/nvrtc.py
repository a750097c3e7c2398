"""One call of NVRTC, the CUDA compiler that comes as a library."""

import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from warpbook.compiler import defines
from warpbook.errors import SetupError

_HERE = Path(__file__).parent

# CuPy adds these to every RawKernel, so a file means the same here as it does there.
_CUPY_OPTIONS = ("--std=c++17", "--device-as-default-execution-space")


@dataclass(frozen=True)
class Output:
    succeeded: bool
    log: str
    ptx: str = ""
    cubin: bytes = b""
    lowered_names: dict[str, str] = field(default_factory=dict)
    """By name expression."""
    debug_sections: str = ""


def install_command(cuda_major: int) -> str:
    """Names the extra's own packages, so that it works wherever warpbook came from."""
    from importlib.metadata import requires

    marker = re.compile(f"extra == .cuda{cuda_major}.")
    wanted = (
        each.split(";")[0].strip() for each in requires("warpbook") or () if marker.search(each)
    )
    return "`pip install " + " ".join(f'"{each}"' for each in wanted) + "`"


@cache
def version() -> tuple[int, int]:
    if sys.platform == "darwin":
        raise SetupError(
            "NVIDIA's compiler does not run on macOS. Use Google Colab, or open the repository "
            "in its dev container. docs/install.md has the steps for both."
        )
    try:
        from cuda.bindings import nvrtc

        _, major, minor = nvrtc.nvrtcVersion()
    except (ImportError, RuntimeError):
        raise SetupError(
            f"The CUDA compiler (NVRTC) is not installed. Run {install_command(13)}."
        ) from None
    return major, minor


@cache
def header_folders() -> tuple[str, ...]:
    from cuda.pathfinder import find_nvidia_header_directory

    folders = tuple(find_nvidia_header_directory(name) for name in ("cudart", "cccl"))
    if None in folders:
        raise SetupError(
            f"The CUDA headers are not installed. Run {install_command(version()[0])}."
        )
    return folders


@cache
def include_folders() -> tuple[str, ...]:
    """Ours and CUDA's. Then, where installed, the inside of <mma.h>, cuRAND's and CuPy's."""
    cudart, cccl = header_folders()
    folders = [str(_HERE / "libc"), cudart, cccl]
    if version()[0] == 12:  # whose wheels each have a folder of their own
        wheels = Path(cudart).parents[1]
        folders += [str(wheels / name / "include") for name in ("cuda_nvcc", "curand")]
    if (cupy := find_spec("cupy")) and cupy.origin:
        folders.append(str(Path(cupy.origin).parent / "_core" / "include"))
    return tuple(dict.fromkeys(folders))


def flags(options: Sequence[str]) -> list[str]:
    always = [*_CUPY_OPTIONS, "--ptxas-options=-v"]
    if version() >= (12, 9):
        always.append("--no-cache")  # a hit in the driver's cache would have no report from ptxas
    always.append(f"--pre-include={_HERE / 'signature.hpp'}")
    return [*always, *options, *(f"-I{folder}" for folder in include_folders())]


def run(files: Mapping[str, str], expressions: Sequence[str], options: Sequence[str]) -> Output:
    """Compile the first of `files`, which holds texts by name. The rest are its headers."""
    from cuda.bindings import nvrtc

    names = [name.encode() for name in files]
    texts = [text.encode() + b"\n" for text in files.values()]
    if defines.HEADER in files:
        options = [*options, f"--pre-include={defines.HEADER}"]
    arguments = [flag.encode() for flag in flags(options)]
    _, program = nvrtc.nvrtcCreateProgram(texts[0], names[0], len(files) - 1, texts[1:], names[1:])

    def fetch(get_size: Callable[..., Any], get: Callable[..., Any]) -> bytes:
        buffer = bytearray(get_size(program)[1])
        if buffer:
            get(program, buffer)
        return bytes(buffer)

    def fetch_text(get_size: Callable[..., Any], get: Callable[..., Any]) -> str:
        return fetch(get_size, get).rstrip(b"\0").decode(errors="replace")

    def lower(expression: str) -> str:
        return str(nvrtc.nvrtcGetLoweredName(program, expression.encode())[1].decode())

    try:
        for expression in expressions:
            nvrtc.nvrtcAddNameExpression(program, expression.encode())
        (status,) = nvrtc.nvrtcCompileProgram(program, len(arguments), arguments)
        log = fetch_text(nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog)
        if status != nvrtc.nvrtcResult.NVRTC_SUCCESS:
            return Output(succeeded=False, log=log)
        ptx = fetch_text(nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX)
        code, mark, sections = ptx.partition("\t.section")
        return Output(
            succeeded=True,
            log=log,
            ptx=code,
            cubin=fetch(nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN),
            lowered_names={each: lower(each) for each in expressions},
            debug_sections=mark + sections,
        )
    finally:
        nvrtc.nvrtcDestroyProgram(program)
