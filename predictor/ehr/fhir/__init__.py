"""Reads findings from FHIR R4 resources, and writes an assessment as one."""
