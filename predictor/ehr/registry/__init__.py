"""Where an admin registers record systems."""
