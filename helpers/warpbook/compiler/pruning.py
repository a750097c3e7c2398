"""Leaves out a program's host code, and then whatever fails that the named kernels do not need."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from warpbook.compiler import headers, nvrtc
from warpbook.compiler.includes import includes_in
from warpbook.compiler.log import LEFT_OUT, Diagnostic, read_diagnostics
from warpbook.compiler.outline import OPERATOR, Form
from warpbook.compiler.program import Part, Program
from warpbook.compiler.signature import arguments_in, name_expressions, plain_name
from warpbook.compiler.tokens import DIRECTIVE, bare_code, words

MAX_ROUNDS = 8
_PATIENT_ROUNDS = 3
"""After these, the file's other kernels are given up all at once."""


def compile_pruned(
    texts: Mapping[str, str], names: Sequence[str], options: Sequence[str]
) -> nvrtc.Output:
    texts, left_out = _without_unusable_headers(_as_on_linux(texts))
    stand_ins = headers.stand_ins(left_out, words("\n".join(texts.values())))
    program = Program(texts, "\n".join(bare_code(path.read_text()) for path in stand_ins))
    kernels = [part for name in names for part in program.holding(plain_name(name))]
    arguments = words(" ".join(arguments_in(name) for name in names))
    roots = [*kernels, *(part for part in program.parts if part.names & arguments)]
    needed = {*kernels, *program.reached_from(roots, lambda part: not part.is_unmarked_function)}
    used = program.reached_from([*needed, *(part for part in program.parts if part.is_on_device)])
    dropped = {part for part in program.parts if _is_for_the_host(part, used)}
    failed: dict[Part, Diagnostic] = {}
    for round_number in range(1, MAX_ROUNDS + 1):
        pruned = program.texts_without(dropped)
        extras = [*headers.called_for(words(bare_code("\n".join(pruned.values())))), *stand_ins]
        pre_includes = [f"--pre-include={path}" for path in extras]
        output = nvrtc.run(pruned, name_expressions(names), [*options, *pre_includes])
        if output.succeeded:
            break
        errors = [each for each in read_diagnostics(output.log) if each.is_error]
        kept = [part for part in program.parts if part not in dropped]
        blamed = _blame(errors, [part for part in kept if part not in needed])
        failed |= blamed
        more = set(blamed)
        is_unplaced = not any(file in texts for error in errors for file, _ in error.places)
        if is_unplaced or (blamed and round_number >= _PATIENT_ROUNDS):
            more |= {part for part in kept if part not in needed and _is_kernel(part)}
        if not more:
            break
        dropped |= more
    return replace(output, log=output.log + _notes(output, dropped, failed))


def _as_on_linux(texts: Mapping[str, str]) -> dict[str, str]:
    """NVRTC names no system, and some programs stop at that. A -D would reach CUDA's headers."""

    def make_true(directive: re.Match[str]) -> str:
        if not directive["word"].startswith(("if", "elif")):
            return directive[0]
        return re.sub(r"\b__(linux|unix)(__)?\b", "__CUDACC__", directive[0])

    return {file: DIRECTIVE.sub(make_true, text) for file, text in texts.items()}


def _without_unusable_headers(texts: Mapping[str, str]) -> tuple[dict[str, str], set[str]]:
    """The compiler passes on a #warning only from the branches of an #if that it takes."""
    left_out, changed = set(), {}
    for file, text in texts.items():
        for match in reversed(list(includes_in(text))):
            if match[2] not in texts and not headers.is_usable(match[2]):
                left_out.add(match[2])
                note = f'#warning {LEFT_OUT} the header "{match[2][:200]}", which was not found'
                if headers.is_for_the_host(match[2]):
                    note = ""
                text = text[: match.start()] + note + text[match.end() :]
        changed[file] = text
    return changed, left_out


def _is_for_the_host(part: Part, used: set[Part]) -> bool:
    """CuPy lets a kernel call a function that has no `__device__`, so one that is used stays."""
    if part.form == Form.INSTANTIATION:
        return True  # the kernels that are asked for are instantiated by name
    if part.is_on_device or part.is_method:
        return False
    if part.form == Form.VARIABLE:
        return not (part.is_constant and part in used)
    return part.form == Form.FUNCTION and part not in used and OPERATOR not in part.names


def _is_kernel(part: Part) -> bool:
    return part.form == Form.FUNCTION and "__global__" in part.qualifiers


def _blame(errors: Sequence[Diagnostic], suspects: Sequence[Part]) -> dict[Part, Diagnostic]:
    blamed: dict[Part, Diagnostic] = {}
    for error in sorted(errors, key=lambda each: not each.missed_names):  # these say most
        for file, line in error.places:
            around = [part for part in suspects if part.file == file and line in part.lines]
            if error.is_failed_assertion:  # it may be there to guard the kernel's constants
                around = [part for part in around if part.form == Form.FUNCTION]
            if around:
                for part in [each for each in around if each.is_method] or around:
                    blamed.setdefault(part, error)
                break
    return blamed


def _notes(output: nvrtc.Output, dropped: set[Part], failed: Mapping[Part, Diagnostic]) -> str:
    """More lines for the log: the device code that is gone, and whatever an error misses."""
    missed = {name for each in read_diagnostics(output.log) for name in each.missed_names}
    notes = []
    for part in sorted(dropped, key=lambda each: (each.file, each.start)):
        place, error = f"{part.file}({part.lines[0]})", failed.get(part)
        name = min(part.names & missed or part.names, default="")
        what = f"`{name}`" if name else "this"
        if error and (part.is_on_device or name in missed):
            reason = f"which does not compile (line {error.line}: {error.text})"
        elif part.form == Form.VARIABLE and name in missed:
            reason = "which is the host's. A kernel needs it `__device__` or `constexpr`"
        else:
            continue
        notes.append(f"\n{place}: warning: {LEFT_OUT} {what}, {reason}\n")
    return "".join(notes)
