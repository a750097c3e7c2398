"""What can limit a kernel, and which of those each machine instruction leans on."""

from enum import StrEnum

from warpbook.estimating.machine_code import Operation


class Limit(StrEnum):
    LAUNCH = "launch"
    BLOCK_STARTS = "starting blocks"
    DRAM = "memory (DRAM)"
    L2 = "L2 cache"
    L1 = "L1 cache"
    SHARED = "shared memory"
    LOCAL = "local memory"
    CONSTANT = "constant memory"
    SHUFFLES = "shuffles"
    LATENCY = "latency"
    ISSUE = "instruction issue"
    FP32 = "FP32 pipe"
    INTEGER = "integer pipe"
    FP64 = "FP64 pipe"
    SPECIAL = "special functions"
    BARRIERS = "barriers"
    ATOMICS = "atomics"


_FP32 = {"FFMA", "FADD", "FMUL", "HFMA2", "HADD2", "HMUL2"}
_FP64 = {"DFMA", "DADD", "DMUL", "DSETP"}
_SPECIAL = {"MUFU", "F2I", "I2F", "F2F", "FRND", "POPC", "FLO", "BREV", "FCHK"}
_INTEGER = {
    *("IADD3", "LOP3", "SHF", "LEA", "SEL", "PRMT", "IABS", "VIMNMX", "VIADDMNMX", "SGXT", "MOV"),
    *("ISETP", "FSETP", "FSET", "FSEL", "FMNMX", "PLOP3", "I2FP", "F2FP", "HMNMX2", "BMSK"),
}


def pipe_cycles(operation: Operation) -> tuple[Limit, int] | None:
    """The pipe that it takes, and for how many cycles of one scheduler's quarter of it.

    A multiprocessor has 128 lanes for floats, half of which also multiply integers; 64 for other
    work on integers, and for comparing; 64 for doubles; and 16 for functions and conversions.
    """
    if operation.opcode in _FP32:
        return Limit.FP32, 1
    if operation.opcode in _FP64:
        return Limit.FP64, 2
    if operation.opcode in _SPECIAL:
        return Limit.SPECIAL, 8
    if operation.opcode in _INTEGER:
        return Limit.INTEGER, 2
    return None


def multiplier_cycles(operation: Operation) -> int:
    if operation.opcode not in ("IMAD", "IDP"):
        return 0
    return 4 if {"HI", "WIDE"} & set(operation.modifiers) else 2
