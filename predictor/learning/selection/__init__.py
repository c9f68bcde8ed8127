"""Does feature selection: searches over subsets of findings, and their fitness functions."""
