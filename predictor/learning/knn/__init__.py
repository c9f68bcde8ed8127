"""Holds the KNN classifier: it finds a patient's nearest cases and counts their vote."""
