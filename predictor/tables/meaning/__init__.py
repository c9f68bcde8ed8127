"""From a table to cases: proposals, checks and questions."""
