"""Runs PTX on NumPy: a register is a vector over threads, and observers watch for faults."""
