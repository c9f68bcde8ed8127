"""Serves CDS Hooks 2.0 cards, which a record system shows in a patient's chart. See docs/ehr.md."""
