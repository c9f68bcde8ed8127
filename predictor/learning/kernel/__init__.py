"""The one neighbour kernel, and the index that feeds it."""
