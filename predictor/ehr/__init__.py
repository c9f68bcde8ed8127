"""The way in from a hospital's own systems: single sign-on, SMART, CDS Hooks and FHIR."""
