"""Holds the compiled nearest-neighbour search, and the index that it searches."""
