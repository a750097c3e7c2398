"""The learner's own folder: puzzle files, progress and backups."""
