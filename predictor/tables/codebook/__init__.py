"""What each column of a file means, and the one piece of code that applies that to a table."""
