"""A kernel's PTX and machine code (SASS), sorted under the source lines that they come from."""

import re
import subprocess
from collections import defaultdict
from functools import lru_cache
from pathlib import Path

from warpbook.compiler.build import Build
from warpbook.compiler.lines import LineTracker, file_numbers
from warpbook.errors import SetupError

Listing = dict[int, list[str]]


def ptx_by_line(build: Build, kernel: str) -> Listing:
    symbol = re.escape(build.signatures[kernel].symbol)
    body = re.split(r"\n\}", re.split(rf"\.entry {symbol}\([^{{]*\{{", build.ptx)[1])[0]
    tracker = LineTracker(file_numbers(build.ptx, [build.source.files[0].alias]))
    listing = defaultdict(list)
    for text in (" ".join(line.split("//")[0].split()) for line in body.splitlines()):
        if text.startswith(".loc "):
            tracker.follow(text)
        elif text.endswith(";") and not text.startswith("."):
            listing[tracker.line].append(text.removesuffix(";"))
    return listing


def sass_by_line(build: Build, kernel: str) -> Listing:
    output = disassemble(build, "--print-line-info-inline")
    symbol, alias = re.escape(build.signatures[kernel].symbol), build.source.files[0].alias
    body = re.split(rf"\n\.text\.{symbol}:", output)[1].split("\n//---")[0]
    listing, line, is_settled = defaultdict(list), 0, False
    for text in body.splitlines():
        # A run of comments goes from the innermost function outwards.
        own = re.search(rf'//## File "(?:[^"]*[/\\])?{re.escape(alias)}", line (\d+)', text)
        if own and not is_settled:
            line, is_settled = int(own[1]), True
        elif instruction := re.search(r"/\*[0-9a-f]+\*/\s+(.*?)\s*;", text):
            is_settled = False
            if instruction[1] != "NOP":
                listing[line].append(instruction[1])
    return listing


def disassemble(build: Build, *flags: str) -> str:
    return _disassemble(build.cubin_path, flags)


@lru_cache(maxsize=16)
def _disassemble(cubin: Path, flags: tuple[str, ...]) -> str:
    """A cubin's file is named after its content."""
    command = [disassembler(), "--print-code", *flags, str(cubin)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def disassembler() -> str:
    from cuda.pathfinder import find_nvidia_binary_utility

    path: str | None = find_nvidia_binary_utility("nvdisasm")
    if path is None:
        raise SetupError("SASS takes NVIDIA's disassembler. Run: pip install nvidia-cuda-nvdisasm")
    return path
