"""Compile a source for several targets side by side, under a deadline."""

import hashlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache as memoize
from pathlib import Path

from warpbook.compiler import cache, diagnostics, nvrtc
from warpbook.compiler.resources import Resources, read_resources
from warpbook.compiler.shared_probes import with_shared_probes
from warpbook.compiler.signature import Signature, probe_expression, read_signature
from warpbook.compiler.source import Source
from warpbook.errors import CompileError
from warpbook.findings import Finding, Kind
from warpbook.worker import CrashError, DeadlineError, Worker

COMPILE_SECONDS = 30.0

_workers = (Worker(), Worker(), Worker())


@dataclass(frozen=True)
class Target:
    arch: int = 90
    debug: bool = False
    """The unoptimized build keeps faults that the optimizer would delete."""
    keep_subnormals: bool = False
    """CuPy has every kernel treat a subnormal float as 0."""
    defines: tuple[str, ...] = ()

    @property
    def options(self) -> tuple[str, ...]:
        both = [f"-ftz={'false' if self.keep_subnormals else 'true'}"]
        both += [f"-D{name}" for name in self.defines]
        if self.debug:
            return (f"-arch=compute_{self.arch}", "-G", "-U__CUDACC_DEBUG__", *both)
        return (f"-arch=sm_{self.arch}", "-lineinfo", *both)


@dataclass(frozen=True)
class Build:
    source: Source
    ptx: str
    cubin_path: Path
    signatures: dict[str, Signature]
    warnings: tuple[Finding, ...]
    prints: bool
    debug_sections: str
    """What follows the code in the PTX: with -G, the DWARF sections."""
    resources: dict[str, Resources]
    """By kernel. Empty for a debug build, which is never assembled."""


def build(source: Source, names: Sequence[str], *targets: Target) -> list[Build]:
    """One Build for each target, holding the kernels `names` (C++ names, templates too)."""
    distinct = list(dict.fromkeys(targets))
    with ThreadPoolExecutor() as threads:
        jobs = {
            target: threads.submit(_build_one, source, tuple(names), target, worker)
            for target, worker in zip(distinct, _workers[: len(distinct)], strict=True)
        }
        try:
            return [jobs[target].result() for target in targets]
        except KeyboardInterrupt:
            for worker in _workers:
                worker.stop()
            raise


def _build_one(source: Source, names: tuple[str, ...], target: Target, worker: Worker) -> Build:
    files = [(file.alias, file.compiled_text) for file in source.files]
    if target.debug:
        files = [(alias, with_shared_probes(text)) for alias, text in files]
    expressions = [*names, *map(probe_expression, names)]
    recipe = (files, names, target.options, _toolchain())
    key = hashlib.sha256(repr(recipe).encode()).hexdigest()[:32]
    output = cache.fetch(key)
    if output is None:
        try:
            output = worker.call(COMPILE_SECONDS, nvrtc.run, files, expressions, target.options)
        except (DeadlineError, CrashError) as error:
            message = (
                f"The compiler did not finish {source.path.name}. {error} Look for a template or "
                "macro that expands without end, or a huge unrolled loop."
            )
            raise CompileError(message, [Finding(Kind.COMPILE, message)]) from None
        if not output.succeeded:
            errors = diagnostics.explain_failure(output.log, source, names)
            raise CompileError("\n".join(error.message for error in errors), errors)
        cache.keep(key, output)
    symbols, probes = output.lowered_names[: len(names)], output.lowered_names[len(names) :]
    signatures = {
        name: read_signature(name, symbol, probe, source.code)
        for name, symbol, probe in zip(names, symbols, probes, strict=True)
    }
    warnings = tuple(diagnostics.read_log(output.log, source)[: diagnostics.MAX_DIAGNOSTICS])
    prints = "vprintf" in output.ptx
    resources = {
        name: read_resources(output.log, signature.symbol)
        for name, signature in signatures.items()
        if not target.debug
    }
    return Build(
        source,
        output.ptx,
        cache.cubin_path(key),
        signatures,
        warnings,
        prints,
        output.debug_sections,
        resources,
    )


@memoize
def _toolchain() -> str:
    headers = [file.read_bytes() for file in (*nvrtc.OWN_HEADERS, Path(nvrtc.__file__))]
    return hashlib.sha256(
        repr((nvrtc.version(), nvrtc.header_folders(), headers)).encode()
    ).hexdigest()
