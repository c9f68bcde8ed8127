"""Lets the pages about datasets say which of them hold outdated cases."""

from collections.abc import Iterable

from django import template

from predictor.models import Dataset
from predictor.services.work_ups import outdated_cases

register = template.Library()


@register.inclusion_tag("admin/parts/outdated_cases.html")
def outdated_case_notices(shown: Dataset | Iterable[Dataset]) -> dict[str, object]:
    return {
        "outdated": outdated_cases.count_in([shown] if isinstance(shown, Dataset) else list(shown)).items()
    }
