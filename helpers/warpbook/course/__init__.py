"""The puzzles, each declared once: file, host code, cases, reference, budget, hints."""
