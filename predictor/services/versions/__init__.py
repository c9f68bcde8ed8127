"""Stores model versions, finds them, and holds the open ones in memory."""
