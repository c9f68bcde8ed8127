"""Reads the findings and the model that a request for a prediction names."""

from drf_spectacular.utils import extend_schema_field

from predictor.api import strict
from predictor.api.shared_serializers import finding_schema
from predictor.clinical.examples import EXAMPLES
from predictor.clinical.known import KNOWN
from predictor.models.diagnostic_model import DEFAULT_MODEL
from predictor.services.assessment.batches import MOST_PATIENTS

FINDINGS_SCHEMA = {
    "type": "object",
    "description": "Left out or null is “not done”. `GET models/{name}/` lists a model's own findings.",
    "properties": {name: finding_schema(finding) for name, finding in KNOWN.items()},
    "additionalProperties": {"type": ["number", "string", "boolean", "null"]},
    "examples": list(EXAMPLES.values()),
}


@extend_schema_field(FINDINGS_SCHEMA, component_name="Findings")
class Findings(strict.Object):
    pass


@extend_schema_field(
    {
        "type": "array",
        "description": "Each is a patient's `findings`. Anything else gets `errors` as its result.",
        "items": {},
        "maxItems": MOST_PATIENTS,
        "examples": [list(EXAMPLES.values())],
    }
)
class PatientList(strict.Unread):
    types, expected = (list,), "a list"


class ForModel(strict.Input):
    model = strict.Text(default=DEFAULT_MODEL, max_length=50)


class PatientsSerializer(ForModel):
    patients = PatientList()
