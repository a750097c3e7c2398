"""What stands behind `load`: a file that follows its edits, its variables, and safe launches."""
