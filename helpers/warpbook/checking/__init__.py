"""Decides whether a kernel solves its puzzle, and says what to fix next."""
