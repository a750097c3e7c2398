"""Marking other people's files: as the course would check them, and changing nothing."""
