"""A version's facts page, and the figures and charts that every report on a model shares."""
