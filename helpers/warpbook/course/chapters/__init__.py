"""One module of puzzle declarations for each notebook."""
