"""Puts probabilities, diagnoses and outcomes into the clinic's words."""

from django import template

from predictor.clinical.diagnosis import Outcome, in_100

register = template.Library()

register.filter(in_100)


@register.filter
def words(outcome: Outcome, diagnosis_or_class: str) -> str:
    return outcome.words(diagnosis_or_class)
