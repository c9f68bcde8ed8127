"""Manages patients' episodes of care: their assessments, results and letters, and who may see them."""
