"""SMART App Launch: from a patient's chart to their work-up, and the result back. See docs/ehr.md."""
