"""Builds the form for one patient from a version's findings."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from django import forms
from django.http import QueryDict

from predictor.clinical.finding import Finding, InvalidValue, Value
from predictor.clinical.guideline import RISK_FACTORS
from predictor.clinical.investigations import INVESTIGATIONS
from predictor.clinical.known import KNOWN
from predictor.services.assessment import scoring
from predictor.services.versions.serving import LoadedVersion
from predictor.web.forms import Form, hinted

MOST_RADIOS = 8
PREFIX = "findings."  # as the services name a finding in their errors
_PRESENTATION, _HISTORY, _RISKS, _OWN = "Presentation", "History", "Risk factors", "Findings"
_TESTS = {name: test.label for name, test in INVESTIGATIONS.items()}
_TITLES = (_PRESENTATION, _HISTORY, _RISKS, _OWN, *_TESTS.values())


class UnchosenRadios(forms.RadioSelect):
    """Starts with no radio chosen. Django would choose "Not done", since its value is empty."""

    def format_value(self, value: Any) -> Any:
        return [] if value is None else super().format_value(value)


def with_unit(finding: Finding) -> str:
    return f"{finding.label} ({finding.unit})" if finding.unit else finding.label


class FindingField(forms.Field):
    def __init__(self, finding: Finding) -> None:
        self.finding = finding
        # The presentation decides whether the estimate applies at all, so it is never assumed.
        required = finding is KNOWN["presentation"]
        super().__init__(
            required=required,
            label=with_unit(finding),
            help_text=finding.hint,
            widget=_widget(finding, required=required),
            error_messages={"required": f"Choose the {finding.label.lower()}."},
        )

    @property
    def is_wide(self) -> bool:
        """Says whether it needs a row of the form to itself."""
        return len(self.finding.options) > 2

    def to_python(self, value: str | None) -> Value:
        try:
            return self.finding.parse(value or "")
        except InvalidValue as error:
            raise forms.ValidationError(str(error)) from None

    def as_typed(self, value: Value) -> str:
        code = self.finding.encode(value)
        if self.finding.options:
            return self.finding.options[int(code)].name
        typed = repr(code).removesuffix(".0")
        return f"{typed}0" if re.search(r"\.\d{3}$", typed) else typed  # "1.250" could be read as a thousand


def _widget(finding: Finding, *, required: bool) -> forms.Widget:
    choices = [(option.name, hinted(option.label, option.hint)) for option in finding.options]
    if finding.whole and finding.maximum - finding.minimum < MOST_RADIOS:
        counts = map(str, range(int(finding.minimum), int(finding.maximum) + 1))
        choices = [(count, hinted(count, "")) for count in counts]
    if len(choices) > MOST_RADIOS:
        return forms.Select(choices=[("", finding.unrecorded), *choices])
    if choices:
        return UnchosenRadios(
            {"class": "inline"}, choices if required else [*choices, ("", finding.unrecorded)]
        )
    # A phone's decimal keypad may have no minus sign, and ST elevation is typed with one.
    return forms.TextInput({"class": "short", "inputmode": "decimal" if finding.minimum >= 0 else "text"})


@dataclass(frozen=True)
class FieldGroup:
    title: str
    fields: list[forms.BoundField]
    on_request: bool  # whether it stays folded until it is wanted, as a test does

    @property
    def in_use(self) -> bool:
        return any(field.value() or field.errors for field in self.fields)

    @property
    def named_by_its_field(self) -> bool:
        return [field.label for field in self.fields] == [self.title]


class PatientForm(Form):
    version = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, model: LoadedVersion, data: QueryDict | None, findings: Mapping[str, Value]) -> None:
        """Builds the fields, with `findings` as their initial values."""
        self.model = model
        version = str(model.version.pk)
        self._overtaken = data is not None and data.get("version") != version
        if data is not None:
            data = data.copy()
            data["version"] = version
        super().__init__(data, initial={"version": version})

        offered = {finding.name for finding in (*model.findings, *model.version.model.findings)}
        self._inputs = scoring.input_names(model)
        self._fields = {
            name: FindingField(model.accepted[name])
            for name in dict.fromkeys([*KNOWN, *model.accepted])
            if name in model.accepted
            and name not in model.hidden
            and (model.outcome.coronary or (model.accepted[name].learnable and name in {*offered, *findings}))
        }
        self.not_carried_over: list[str] = []
        for name, field in self._fields.items():
            self.fields[PREFIX + name] = field
            try:
                field.initial = field.as_typed(findings[name]) if name in findings else None
            except InvalidValue:
                self.not_carried_over.append(field.finding.label)

    def clean(self) -> None:
        if self._overtaken:
            raise forms.ValidationError(
                f"Version {self.model.version.number} of the model went live while this form was open. "
                "It may ask for other findings. Check them, and send the form again."
            )

    @property
    def findings(self) -> dict[str, Value]:
        return {name: self.cleaned_data[PREFIX + name] for name in self._fields}

    @property
    def used(self) -> list[FieldGroup]:
        """Returns what can play a part in the result: the history first, and then the tests."""
        return self._groups(field.finding for name, field in self._fields.items() if name in self._inputs)

    @property
    def optional(self) -> list[FieldGroup]:
        return self._groups(self._unused())

    @property
    def optional_filled(self) -> int:
        return sum(bool(self[PREFIX + finding.name].value()) for finding in self._unused())

    @property
    def optional_is_wrong(self) -> bool:
        return any(self[PREFIX + finding.name].errors for finding in self._unused())

    def _unused(self) -> list[Finding]:
        return [field.finding for name, field in self._fields.items() if name not in self._inputs]

    def _groups(self, findings: Iterable[Finding]) -> list[FieldGroup]:
        groups: dict[str, list[forms.BoundField]] = {title: [] for title in _TITLES}
        for finding in findings:
            groups[_title(finding)].append(self[PREFIX + finding.name])
        folded = _TESTS.values() if self.model.outcome.coronary else ()
        return [FieldGroup(title, fields, title in folded) for title, fields in groups.items() if fields]


def _title(finding: Finding) -> str:
    if finding.test in _TESTS:
        return _TESTS[finding.test]
    if not finding.known:
        return _OWN
    return {"presentation": _PRESENTATION, **dict.fromkeys(RISK_FACTORS, _RISKS)}.get(finding.name, _HISTORY)
