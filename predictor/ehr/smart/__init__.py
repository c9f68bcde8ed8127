"""Opens HeartDSS from a patient's chart by SMART App Launch, and saves results there. See docs/ehr.md."""
