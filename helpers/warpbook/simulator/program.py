"""A build made ready to run: its functions as blocks, and its instructions as Python calls."""

from collections.abc import Callable
from dataclasses import dataclass, field

from warpbook.simulator.blocks import BasicBlock, FlowGraph
from warpbook.simulator.group import Group
from warpbook.simulator.memory import AddressMap
from warpbook.simulator.parser import Module
from warpbook.simulator.ptx import Instruction, UnsupportedError

VARYING_CALL = "a call through a pointer that leads to different functions"
Action = Callable[[Group], None]


class Program:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.addresses = AddressMap()
        self.actions: dict[Instruction, Action] = {}
        """Filled as instructions first run, so code that is never reached costs nothing."""
        self.local_bytes = module.bytes_in("local")
        self.shared_bytes = module.bytes_in("shared")
        self._graphs: dict[str, FlowGraph] = {}

    def graph(self, function: str) -> FlowGraph:
        if function not in self._graphs:
            self._graphs[function] = FlowGraph(self.module.function(function))
        return self._graphs[function]


@dataclass(eq=False)
class Frame:
    """One function as reached by one chain of calls.

    Without recursion a thread is in a function at most once, so all the frames of a function
    share its registers and its local memory.
    """

    graph: FlowGraph
    caller: "Frame | None" = None
    call: BasicBlock | None = None
    position: tuple[int, ...] = ()
    line: int = 0
    """The user's line that led here."""
    _callees: dict[BasicBlock, "Frame"] = field(default_factory=dict)

    def callee(self, call: BasicBlock, graph: FlowGraph) -> "Frame":
        if call not in self._callees:
            assert call.ending
            if any(frame.graph is graph for frame in self.chain()):
                raise UnsupportedError("recursion")
            position, line = (*self.position, call.rank), call.ending.line or self.line
            self._callees[call] = Frame(graph, self, call, position, line)
        if self._callees[call].graph is not graph:
            raise UnsupportedError(VARYING_CALL)
        return self._callees[call]

    def chain(self) -> list["Frame"]:
        """From the kernel's frame to this one."""
        return [*self.caller.chain(), self] if self.caller else [self]
