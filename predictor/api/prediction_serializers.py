"""What is sent to get a prediction, and what comes back.

The services build the answers as plain dictionaries, so the answer classes here only describe them.
"""

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from predictor.api import strict
from predictor.api.shared_serializers import FieldErrorSerializer, finding_schema, pair
from predictor.clinical import chain, guideline, next_step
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
    next_step = serializers.CharField(help_text="The same as `advice.text`.")


class AdviceSerializer(serializers.Serializer):
    code = serializers.ChoiceField(next_step.CODES, allow_null=True, help_text="Null under earlier rules.")
    urgency = serializers.ChoiceField(next_step.URGENCIES, allow_null=True)
    text = serializers.CharField()


class StepSerializer(serializers.Serializer):
    step = serializers.ChoiceField([*chain.STEPS, "vote"])
    source = serializers.ChoiceField(["guideline", "cases", "published", "recalibration"])  # type: ignore[assignment]
    findings = serializers.ListField(child=serializers.CharField())
    probability = serializers.FloatField(help_text="After this step.")
    note = serializers.ChoiceField(list(chain.NOTES), allow_null=True)


class DecisionSerializer(serializers.Serializer):
    rules = serializers.IntegerField(help_text="The version of the rules that decided.")
    presentation = serializers.CharField()
    abnormal = serializers.ListField(child=serializers.CharField(), help_text="The abnormal test results.")
    reasons = serializers.ListField(child=serializers.CharField(), help_text="Why it is not `unlikely`.")
    prompts = serializers.ListField(child=serializers.CharField(), help_text="The advice's further lines.")


class ScoreSerializer(DiagnosisSerializer):
    advice = AdviceSerializer(allow_null=True, help_text="The next step, for coronary disease.")
    interval = pair(help_text="95%.")
    probabilities = serializers.DictField(child=serializers.FloatField())
    guideline = GuidelineSerializer(
        allow_null=True, help_text="ESC 2024. It needs age, sex, and chest pain or dyspnoea."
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
    normal_and_abnormal = pair(allow_null=True, help_text="The probability after each of those results.")
    chance_of_change = serializers.FloatField(help_text="That its result changes the diagnosis.")
    information = serializers.FloatField(help_text="Expected, in bits.")


class PerformanceSerializer(serializers.Serializer):
    accuracy = serializers.FloatField()
    auc = serializers.FloatField()
    brier = serializers.FloatField()


class AnswerSerializer(ScoreSerializer):
    steps = StepSerializer(many=True, help_text="How a coronary estimate was reached.")
    decision = DecisionSerializer(
        allow_null=True, help_text="Null under earlier rules, or for another outcome."
    )
    vote = serializers.DictField(child=serializers.IntegerField())
    weighted_vote = serializers.DictField(child=serializers.FloatField())
    neighbours = NeighbourSerializer(many=True)
    nearest_other = CaseSerializer(allow_null=True, help_text="The nearest case with another outcome.")
    influences = InfluenceSerializer(many=True)
    next_tests = NextTestSerializer(many=True)
    performance = PerformanceSerializer(allow_null=True, help_text="Cross-validated, without `missing`.")
    notes = serializers.ListField(child=serializers.CharField())
