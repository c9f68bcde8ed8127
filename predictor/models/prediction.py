import json
import uuid

import orjson
from django.db import models
from django.utils import timezone

from predictor.clinical import next_step, references
from predictor.clinical.finding import Value
from predictor.models.work_up import Unsettled


class QuickEncoder(json.JSONEncoder):
    """Writes JSON with orjson. The standard encoder is slow at the 200 or so floats of an answer."""

    def encode(self, o: object) -> str:
        return orjson.dumps(o).decode()


class Prediction(models.Model):
    """Records one assessment of one patient. It never changes, and an amendment is a new one."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    work_up = models.ForeignKey("WorkUp", models.PROTECT, related_name="assessments", db_index=False)
    previous = models.ForeignKey("self", models.PROTECT, null=True, related_name="+", db_index=False)
    version = models.ForeignKey("Version", models.PROTECT, related_name="predictions", db_index=False)
    user = models.ForeignKey("User", models.PROTECT, related_name="+", db_index=False)
    created_at = models.DateTimeField(default=timezone.now)
    # Empty, unless the work-up is unsettled because its assessments name different patients.
    entered_reference = models.CharField(max_length=references.LONGEST, blank=True)
    # The recorded ones, whether or not the version used them.
    findings: "models.JSONField[dict[str, Value], dict[str, Value]]" = models.JSONField()
    diagnosis = models.TextField()
    probability = models.FloatField()
    # The code of its next step. It is empty for another outcome, and for a result of the earlier rules.
    advice_code = models.CharField(max_length=32, blank=True, db_default="")
    # The rest of what was shown. Only services/assessment/stored_answers.py makes and reads it.
    answer = models.JSONField(encoder=QuickEncoder)

    class Meta:
        ordering = ["-created_at"]
        # Each holds what its lists filter by, so that they need not read the long rows themselves.
        indexes = [
            models.Index(fields=["work_up", "created_at", "diagnosis"], name="work_up_history"),
            models.Index(fields=["created_at", "diagnosis", "work_up"], name="site_history"),
            # Without this, the database would read every row to check each one that is erased.
            models.Index(fields=["previous"], condition=models.Q(previous__isnull=False), name="amendments"),
        ]

    def __str__(self) -> str:
        return f"assessment {self.pk}"

    @property
    def step_code(self) -> str:
        """Returns the code of its next step, or of the one that the patient's chart now calls for instead."""
        if self.work_up.acute_since:
            return "emergency"
        if self.work_up.known_disease and next_step.estimate_applies(self.advice_code):
            return "known_disease"
        return self.advice_code

    @property
    def overruled(self) -> bool:
        return self.step_code != self.advice_code

    @property
    def estimate_applies(self) -> bool:
        """Says whether its number may be shown. Otherwise the next step stands in its place."""
        return next_step.estimate_applies(self.step_code)

    @property
    def headline(self) -> str:
        return self.version.outcome.headline(self.diagnosis) if self.estimate_applies else self._step.headline

    @property
    def label(self) -> str:
        """Returns the headline in a few words, for a list."""
        if self.estimate_applies:
            return self.version.outcome.words(self.diagnosis)
        return self._step.short_headline

    @property
    def tone(self) -> str:
        """Returns the colour of its headline."""
        if self.estimate_applies:
            return self.version.outcome.tone(self.diagnosis)
        return "danger" if self.step_code == "emergency" else "info"

    @property
    def _step(self) -> next_step.NextStep:
        return next_step.NEXT_STEPS[self.step_code]

    @property
    def advice(self) -> next_step.Advice | None:
        """Returns the stored next step or, where that is overruled, the step that the chart calls for."""
        if not self.overruled:
            return self.answer["advice"]
        urgency = "today" if self.step_code == "emergency" else "soon" if self.prompts else "routine"
        return next_step.advice(self.step_code, urgency, self.prompts)

    @property
    def prompts(self) -> list[str]:
        """Returns the codes of the further lines of `advice`."""
        if not (decision := self.answer["decision"]):
            return []
        if self.overruled:
            return ["refer"] if decision["abnormal"] and self.step_code != "emergency" else []
        return decision["prompts"]

    @property
    def chance_of(self) -> str:
        """Returns the class whose chance is shown: the event of two classes, or the likeliest of more."""
        classes = self.version.outcome.classes
        return classes[1] if len(classes) == 2 else self.diagnosis

    @property
    def chance(self) -> float:
        return self.as_chance(self.probability)

    @property
    def after_chance(self) -> str:
        return self.version.outcome.after_chance(self.chance_of)

    def as_chance(self, probability: float) -> float:
        """Turns one of its stored probabilities into that of `chance_of`."""
        of_the_event = self.version.outcome.reported_class(self.diagnosis) == self.chance_of
        return probability if of_the_event else 1 - probability

    @property
    def reference(self) -> str:
        """Returns the work-up's reference, unless it is not yet settled which patient that is."""
        mixed = self.work_up.unsettled == Unsettled.REFERENCES
        return self.entered_reference if mixed else self.work_up.reference

    @property
    def superseded_by(self) -> uuid.UUID | None:
        """Returns the id of the work-up's latest assessment, if that is another one."""
        return None if self.work_up.latest_id == self.pk else self.work_up.latest_id
