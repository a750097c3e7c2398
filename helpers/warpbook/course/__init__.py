"""A course: a folder of puzzles. Ours and a teacher's are read in the same way."""
