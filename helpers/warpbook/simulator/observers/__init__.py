"""Watchers of a running kernel: race and poison detectors, counters, and the picture recorder."""
