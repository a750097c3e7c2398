"""A .cu file on one back end, with all the kernels that were loaded from it."""

import sys
from dataclasses import dataclass
from pathlib import Path

from warpbook.backend import Backend, Kernel, Launch
from warpbook.by_hand.rehearsal import Rehearsal
from warpbook.by_hand.variables import Module, Variables
from warpbook.compiler.defines import Definitions
from warpbook.compiler.source import Source, read_source
from warpbook.errors import printable
from warpbook.findings import Finding


@dataclass(frozen=True)
class Settings:
    """With other settings, the same file is another module with variables of its own."""

    include: tuple[Path, ...]
    defines: Definitions


class LoadedFile:
    def __init__(self, path: Path, settings: Settings, backend: Backend) -> None:
        self.path, self.backend = path, backend
        self._settings = settings
        self.variables = Variables()
        self._module: Module | None = None
        """The latest one, which holds the variables."""
        self._retired: list[Module] = []
        """A captured graph may still launch their kernels."""
        self._kernels: dict[str, Kernel] = {}
        self._rehearsals: dict[str, Rehearsal] = {}
        self._warnings: dict[str, tuple[Finding, ...]] = {}

    def load(self, name: str) -> None:
        """Like `kernel`, but looks for the headers anew, and always shows the warnings."""
        source = self._read()
        if self._module and self._module.source == source and name in self._kernels:
            self._show_warnings(name)
        else:
            self._compile(source, name)

    def kernel(self, name: str) -> Kernel:
        if name not in self._kernels or not self._module or self._module.source.is_outdated():
            self._compile(self._read(), name)
        return self._kernels[name]

    def run(self, name: str, launch: Launch, *, simulate_first: bool) -> None:
        kernel = self._kernels[name]
        self.variables.before_launch()
        if simulate_first and self.backend.is_real:
            self._rehearsals[name].admit(kernel, launch)
        try:
            kernel.run(launch)
        finally:  # the simulator raises after it has run
            self.variables.after_launch()

    def _read(self) -> Source:
        return read_source(self.path, self._settings.include, defines=dict(self._settings.defines))

    def _compile(self, source: Source, name: str) -> None:
        old = self._module
        is_edited = old is None or old.source != source
        # Kernels need to be in one module only to share variables. Apart, each compiles once.
        names = {*old.kernels, name} if old and not is_edited and old.variables else {name}
        module = Module(self.backend, self.backend.compile(source, sorted(names)))
        if old:
            self.variables.move(old, module)
            self._retired.append(old)
        if is_edited:
            self._kernels.clear()
        self._module = module
        self._kernels |= module.kernels
        self._rehearsals[name] = Rehearsal(source, self.variables)
        self._warnings[name] = module.builds[0].warnings
        self._show_warnings(name)

    def _show_warnings(self, name: str) -> None:
        for warning in self._warnings[name]:
            print(printable(f"warning: {warning.message}"), file=sys.stderr)
