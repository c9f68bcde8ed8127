"""Defines the form on which an admin checks a dataset's hidden columns and its unconfirmed codebook."""

from collections.abc import Mapping

import numpy as np
from django import forms

from predictor.models import Dataset
from predictor.services.datasets import datasets
from predictor.services.errors import Refused
from predictor.tables.problems import listed
from predictor.web.forms import Form, hinted

_EXAMPLES = 4


class UpgradedDatasetForm(Form):
    shown = forms.MultipleChoiceField(
        label="Which of these may clinicians see?",
        help_text="Any that you leave unticked stays hidden, and is left out of new training.",
        widget=forms.CheckboxSelectMultiple,
        required=False,
    )
    codebook = forms.BooleanField(
        label="The codebook below is right: use it for batches that have these columns", required=False
    )

    def __init__(self, dataset: Dataset, data: Mapping[str, object] | None = None) -> None:
        super().__init__(data)
        hidden = datasets.hidden_in(dataset)
        if hidden:
            examples = _examples(dataset, hidden)
            self.fields["shown"].choices = [  # type: ignore[attr-defined]
                (each.name, hinted(each.label, examples.get(each.name, "")))
                for each in dataset.findings
                if each.name in hidden
            ]
        else:
            del self.fields["shown"]
        if dataset.codebook_confirmed:
            del self.fields["codebook"]


def _examples(dataset: Dataset, names: list[str]) -> dict[str, str]:
    try:
        cases = datasets.cases_of(dataset).columns(names)
    except Refused:
        return {}
    return {
        finding.name: "Such as "
        + listed([finding.words(finding.disclose(code)) for code in codes[~np.isnan(codes)][:_EXAMPLES]])
        for finding, codes in zip(cases.findings, cases.values.T, strict=True)
    }
