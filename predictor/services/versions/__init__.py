"""Model versions: storing them, finding them, and holding the open ones in memory."""
