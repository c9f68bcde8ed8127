"""The pages on which an admin registers record systems."""
