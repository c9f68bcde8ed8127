"""Defines the forms about a work-up as a whole. patient_form.py has the form for its findings."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.http import QueryDict

from predictor.clinical import references
from predictor.models import Team, WorkUp
from predictor.models.reasons import LONGEST_REASON
from predictor.services.work_ups import results
from predictor.web.forms import Form

SEPARATE = "separate"


def radios(
    label: str, choices: Any, message: str, *, inline: bool = True, **options: Any
) -> forms.ChoiceField:
    return forms.ChoiceField(
        label=label,
        choices=choices,
        widget=forms.RadioSelect({"class": "inline"} if inline else {}),
        error_messages=dict.fromkeys(["required", "invalid_choice"], message),
        **options,
    )


class ReferenceForm(Form):
    reference = forms.CharField(
        label="Patient reference (optional)",
        help_text="For finding this patient again. Use a record number, not a name.",
        required=False,
        max_length=references.LONGEST,
    )


class RecordForm(ReferenceForm):
    """Asks for the reference and the team, on a new patient's form."""

    def __init__(self, data: QueryDict | None, reference: str, teams: Sequence[Team]) -> None:
        """Builds the fields. A `reference` that is given cannot be changed."""
        super().__init__(data, initial={"reference": reference})
        if reference:
            self.fields["reference"].disabled = True
            self.fields["reference"].label, self.fields["reference"].help_text = "Patient reference", ""
        self._teams = {str(team.pk): team for team in teams}
        if len(teams) > 1:
            names = {key: team.name for key, team in self._teams.items()}
            self.fields["team"] = radios("Team", names, "Choose the team that shares this patient.")

    @property
    def team(self) -> Team | None:
        return self._teams.get(self.cleaned_data.get("team", ""))


class OpenWorkUpForm(Form):
    """Asks what to do when a reference turns out to have an open work-up."""

    def __init__(self, data: QueryDict, work_up: WorkUp, separate: str = "Start a separate work-up") -> None:
        choices = {str(work_up.pk): "Add these findings to it", SEPARATE: separate}
        super().__init__(data if data.get("open_work_up") in choices else None)
        self.work_up = work_up
        self.fields["open_work_up"] = radios("Is this the same episode?", choices, "Choose one.")

    @property
    def joins(self) -> bool:
        return self.cleaned_data["open_work_up"] != SEPARATE


class ProvenDiseaseForm(Form):
    """Asks whether this is the same patient, when an earlier work-up of the reference proved disease."""

    def __init__(self, data: QueryDict, work_up: WorkUp) -> None:
        self._yes = f"yes {work_up.pk}"
        choices = {self._yes: "Yes: assess as known disease", f"no {work_up.pk}": "No: it is another patient"}
        super().__init__(data if data.get("proven_disease") in choices else None)
        self.work_up = work_up
        self.result = work_up.results.in_force()[-1]
        self.result_words = results.in_words(self.result)
        self.fields["proven_disease"] = radios("Is this the same patient?", choices, "Choose one.")

    @property
    def same_patient(self) -> bool:
        return self.cleaned_data["proven_disease"] == self._yes


class VoidForm(Form):
    reason = forms.CharField(
        label="Reason",
        help_text="Such as “Entered twice” or “Wrong patient's results”.",
        max_length=LONGEST_REASON,
        error_messages={"required": "Say why it is void."},
    )


class SharingForm(Form):
    def __init__(self, data: QueryDict | None, work_up: WorkUp, teams: Sequence[Team]) -> None:
        super().__init__(data, initial={"team": work_up.team_id or "none"})
        self._teams = {str(team.pk): team for team in teams}
        names = {key: team.name for key, team in self._teams.items()}
        self.fields["team"] = radios("Team", names | {"none": "No team"}, "Choose a team.", inline=False)

    @property
    def team(self) -> Team | None:
        return self._teams.get(self.cleaned_data["team"])
