"""Decides whether a kernel solves its problem, and says what to fix next."""
