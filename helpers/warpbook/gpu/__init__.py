"""The real card, through CuPy. No other part of the package imports CuPy."""
