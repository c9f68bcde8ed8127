"""SMART App Launch: opens HeartDSS from a patient's chart, and saves the result there. See docs/ehr.md."""
