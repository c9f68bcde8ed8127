"""The findings, their units and limits, the wording of a result, and the bundled patients."""
