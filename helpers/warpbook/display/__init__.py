"""Everything that a learner sees, in a notebook or a terminal."""
