"""FHIR R4: from a record to findings, and from an assessment to a RiskAssessment."""
