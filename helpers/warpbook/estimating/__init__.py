"""The time of a launch on an H100, from a simulated sample of its blocks."""
