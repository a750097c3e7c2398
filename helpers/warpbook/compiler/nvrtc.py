"""One call of NVRTC, the CUDA compiler that comes as a library."""

import os
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from warpbook.errors import SetupError

_HERE = Path(__file__).parent
OWN_HEADERS = (_HERE / "signature.hpp", *sorted((_HERE / "libc").iterdir()))

# CuPy adds these to every RawKernel, so a file means the same here as it does there.
_CUPY_OPTIONS = ("--std=c++17", "--device-as-default-execution-space")


@dataclass(frozen=True)
class Output:
    succeeded: bool
    log: str
    ptx: str = ""
    cubin: bytes = b""
    lowered_names: tuple[str, ...] = ()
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


def run(
    files: Sequence[tuple[str, str]], expressions: Sequence[str], options: Sequence[str]
) -> Output:
    """Compile the first of `files`, each a name and a text. The rest are its headers."""
    from cuda.bindings import nvrtc

    names = [name.encode() for name, _ in files]
    texts = [text.encode() + b"\n" for _, text in files]
    folders = (_HERE / "libc", *header_folders())
    flags = [*_CUPY_OPTIONS, *options, f"--pre-include={OWN_HEADERS[0]}"]
    flags += ["--ptxas-options=-v"]
    if version() >= (12, 9):
        flags.append("--no-cache")  # a hit in the driver's cache would have no report from ptxas
    flags += [f"-I{folder}" for folder in folders]
    os.chdir(_HERE / "libc")  # NVRTC looks for a "header" in the working folder first
    _, program = nvrtc.nvrtcCreateProgram(texts[0], names[0], len(files) - 1, texts[1:], names[1:])

    def fetch(get_size: Callable[..., Any], get: Callable[..., Any]) -> bytes:
        buffer = bytearray(get_size(program)[1])
        if buffer:
            get(program, buffer)
        return bytes(buffer)

    def fetch_text(get_size: Callable[..., Any], get: Callable[..., Any]) -> str:
        return fetch(get_size, get).rstrip(b"\0").decode(errors="replace")

    try:
        for expression in expressions:
            nvrtc.nvrtcAddNameExpression(program, expression.encode())
        (status,) = nvrtc.nvrtcCompileProgram(program, len(flags), [f.encode() for f in flags])
        log = fetch_text(nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog)
        if status != nvrtc.nvrtcResult.NVRTC_SUCCESS:
            return Output(False, log)
        ptx = fetch_text(nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX)
        code, mark, sections = ptx.partition("\t.section")
        return Output(
            True,
            log,
            code,
            fetch(nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN),
            tuple(nvrtc.nvrtcGetLoweredName(program, e.encode())[1].decode() for e in expressions),
            mark + sections,
        )
    finally:
        nvrtc.nvrtcDestroyProgram(program)
