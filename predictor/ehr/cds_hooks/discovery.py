"""Describes HeartDSS's one CDS Hooks service, as the discovery endpoint lists it."""

SERVICE_ID = "coronary-assessment"
PREFETCH = {
    "Patient": "Patient/{{context.patientId}}",
    "Condition": "Condition?patient={{context.patientId}}",
    "Procedure": "Procedure?patient={{context.patientId}}",
}
SERVICE = {
    "id": SERVICE_ID,
    "hook": "patient-view",
    "title": "HeartDSS: likelihood of coronary disease",
    "description": "Shows a patient's open work-up, or offers one after recent chest pain or dyspnoea.",
    "prefetch": PREFETCH,
}
