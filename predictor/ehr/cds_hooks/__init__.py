"""CDS Hooks 2.0: a card in the chart, when there is something to say. See docs/ehr.md."""
