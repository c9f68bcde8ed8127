"""The searches for a subset of findings, and the fitnesses that guide them."""
