"""Timings: measured on a card, or recorded on one for machines that have none."""
