"""A problem: a file, its host code, and what counts as right. It knows no course."""
