"""Connects HeartDSS to a hospital's own systems, by single sign-on, SMART, CDS Hooks and FHIR."""
