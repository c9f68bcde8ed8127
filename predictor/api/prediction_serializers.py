"""What is sent to get a prediction, and what comes back.

The services build the answers as plain dictionaries, so the answer classes here only describe them.
"""

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from predictor.api import strict
from predictor.api.shared_serializers import FieldErrorSerializer, finding_schema, pair
from predictor.clinical import guideline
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


class ModelUsedSerializer(serializers.Serializer):
    name = serializers.CharField()
    version = serializers.IntegerField()


class WarningSerializer(serializers.Serializer):
    code = serializers.CharField()
    message = serializers.CharField()


class DiagnosisSerializer(serializers.Serializer):
    diagnosis = serializers.CharField(
        help_text="`unlikely`, `not_excluded` or `likely`; for another outcome, its likeliest class."
    )
    probability = serializers.FloatField(min_value=0, max_value=1)


class GuidelineSerializer(serializers.Serializer):
    likelihood = serializers.FloatField(min_value=0, max_value=1, help_text="The top of `range`.")
    range = pair(help_text="Over the risk factors and symptoms that are unknown.")
    band = serializers.ChoiceField(guideline.BANDS)
    next_step = serializers.CharField(help_text="A summary of the guideline's advice.")


class ScoreSerializer(DiagnosisSerializer):
    interval = pair(help_text="95%.")
    probabilities = serializers.DictField(child=serializers.FloatField())
    guideline = GuidelineSerializer(
        allow_null=True, help_text="ESC 2024. It needs a symptom, sex, and an age from 30 to 80."
    )
    missing = serializers.ListField(child=serializers.CharField())
    warnings = WarningSerializer(many=True)


class UnscoredSerializer(serializers.Serializer):
    errors = FieldErrorSerializer(many=True)  # type: ignore[assignment]


class CaseSerializer(serializers.Serializer):
    case = serializers.IntegerField()
    distance = serializers.FloatField()
    outcome = serializers.CharField(allow_null=True, help_text="Null once the case is withdrawn.")
    findings = serializers.DictField(allow_null=True)


class NeighbourSerializer(CaseSerializer):
    weight = serializers.FloatField(help_text="Its share of the voting weight.")


class InfluenceSerializer(serializers.Serializer):
    finding = serializers.CharField()
    effect = serializers.FloatField(help_text="The probability, less `probability_without`.")
    probability_without = serializers.FloatField(help_text="Had this finding not been recorded.")
    against_normal = serializers.FloatField(
        allow_null=True, help_text="The probability, less that with this finding at its normal value."
    )


class NextTestSerializer(serializers.Serializer):
    test = serializers.CharField()
    label = serializers.CharField()  # type: ignore[assignment]
    findings = serializers.ListField(child=serializers.CharField())
    range = pair(help_text="Where nine in ten of similar cases' results would move the probability.")
    chance_of_change = serializers.FloatField(help_text="That its result changes the diagnosis.")
    information = serializers.FloatField(help_text="Expected, in bits.")


class PerformanceSerializer(serializers.Serializer):
    accuracy = serializers.FloatField()
    auc = serializers.FloatField()
    brier = serializers.FloatField()


class AnswerSerializer(ScoreSerializer):
    vote = serializers.DictField(child=serializers.IntegerField())
    weighted_vote = serializers.DictField(child=serializers.FloatField())
    neighbours = NeighbourSerializer(many=True)
    nearest_other = CaseSerializer(allow_null=True, help_text="The nearest case with another outcome.")
    influences = InfluenceSerializer(many=True)
    next_tests = NextTestSerializer(many=True)
    performance = PerformanceSerializer(allow_null=True, help_text="Cross-validated, without `missing`.")
    notes = serializers.ListField(child=serializers.CharField())
