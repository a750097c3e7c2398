"""Compile a source for several targets side by side, under a limit on CPU time."""

import hashlib
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache as memoize
from pathlib import Path

from warpbook.compiler import cache, defines, diagnostics, nvrtc
from warpbook.compiler.advice import advice
from warpbook.compiler.host_code import compile_device_code
from warpbook.compiler.resources import Resources, read_resources
from warpbook.compiler.shared_probes import with_shared_probes
from warpbook.compiler.signature import Signature, read_signature
from warpbook.compiler.source import Source
from warpbook.errors import CompileError
from warpbook.files import write_whole
from warpbook.findings import Finding, Kind
from warpbook.worker import CpuLimitError, CrashError, DeadlineError, Worker, WorkerPool

COMPILE_SECONDS = 30.0
"""Of CPU time, which a busy machine does not use up."""
_WAIT_SECONDS = 900.0

_workers = WorkerPool()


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
    cubin: bytes
    """Empty for a debug build, which is never assembled."""
    signatures: dict[str, Signature]
    warnings: tuple[Finding, ...]
    prints: bool
    debug_sections: str
    """What follows the code in the PTX: with -G, the DWARF sections."""
    resources: dict[str, Resources]
    """By kernel. Empty for a debug build."""

    @property
    def cubin_path(self) -> Path:
        """The cubin as a file, for tools that take nothing else. It goes with the process."""
        path = Path(_scratch().name) / f"{hashlib.sha256(self.cubin).hexdigest()[:32]}.cubin"
        if not path.exists():
            write_whole(path, self.cubin, durable=False)
        return path


def build(source: Source, names: Sequence[str], *targets: Target) -> list[Build]:
    """One Build for each target, holding the kernels `names` (C++ names, templates too)."""
    keys = {target: _key(source, names, target) for target in targets}
    outputs = {target: output for target, key in keys.items() if (output := cache.fetch(key))}
    missing = [target for target in keys if target not in outputs]
    with _workers.borrow(len(missing)) as workers, ThreadPoolExecutor() as threads:
        try:
            jobs = {
                target: threads.submit(_compile, source, names, target, worker)
                for target, worker in zip(missing, workers, strict=True)
            }
            for target, job in jobs.items():
                outputs[target] = job.result()
                cache.keep(keys[target], outputs[target])
        except KeyboardInterrupt:
            for worker in workers:
                worker.stop()
            raise
    return [_read_output(outputs[target], source, names) for target in targets]


def _compile(source: Source, names: Sequence[str], target: Target, worker: Worker) -> nvrtc.Output:
    texts = source.compiled_texts
    if target.debug:
        texts = {alias: with_shared_probes(text) for alias, text in texts.items()}
    job = (compile_device_code, texts, tuple(names), _options(source, target))
    unfinished = f"The compiler did not finish {source.path.name}."
    try:
        output = worker.call(_WAIT_SECONDS, *job, cpu_seconds=COMPILE_SECONDS)
    except CpuLimitError as error:
        raise _failure(
            f"{unfinished} {error} Look for a template or macro that expands without end, or a "
            "huge unrolled loop."
        ) from None
    except (DeadlineError, CrashError) as error:
        raise _failure(f"{unfinished} {error}") from None
    if not output.succeeded:
        errors = diagnostics.explain_failure(output.log, source, names)
        errors += [Finding(Kind.COMPILE, each) for each in advice(output.log, source, names)]
        raise CompileError("\n".join(error.message for error in errors), errors)
    return output


def _options(source: Source, target: Target) -> tuple[str, ...]:
    return *target.options, *defines.flags(source.defines)


def _failure(message: str) -> CompileError:
    return CompileError(message, [Finding(Kind.COMPILE, message)])


def _read_output(output: nvrtc.Output, source: Source, names: Sequence[str]) -> Build:
    signatures = {name: read_signature(name, output.lowered_names, source.code) for name in names}
    resources = {
        name: read_resources(output.log, signature.symbol)
        for name, signature in signatures.items()
        if output.cubin
    }
    return Build(
        source=source,
        ptx=output.ptx,
        cubin=output.cubin,
        signatures=signatures,
        warnings=tuple(diagnostics.read_log(output.log, source)[: diagnostics.MAX_DIAGNOSTICS]),
        prints="vprintf" in output.ptx,
        debug_sections=output.debug_sections,
        resources=resources,
    )


def _key(source: Source, names: Sequence[str], target: Target) -> str:
    flags = nvrtc.flags(_options(source, target))
    recipe = (source.compiled_texts, tuple(names), flags, _toolchain())
    return hashlib.sha256(repr(recipe).encode()).hexdigest()[:32]


@memoize
def _toolchain() -> str:
    """Changes with this package's code and headers, and with each install of CUDA's."""
    own = sorted(Path(__file__).parent.rglob("*"))
    texts = [file.read_bytes() for file in own if file.is_file() and file.suffix != ".pyc"]
    installed = [folder.stat().st_mtime for folder in map(Path, nvrtc.header_folders())]
    return hashlib.sha256(repr((nvrtc.version(), installed, texts)).encode()).hexdigest()


@memoize
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="warpbook-", ignore_cleanup_errors=True)
