"""Starts a training run."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import Field, asdict, fields

from django import forms
from django.http import QueryDict
from django.urls import reverse
from django.utils.text import slugify

from predictor.learning.options import TrainingOptions
from predictor.models import Dataset, DiagnosticModel
from predictor.services.datasets import datasets
from predictor.services.lifecycle import training
from predictor.web.forms import Form, hinted, set_choices

NEW_MODEL = "+"  # no model can have this name
ADVANCED = [option for option in fields(TrainingOptions) if option.metadata]
LONGEST_NAME = DiagnosticModel._meta.get_field("name").max_length


def address(model: DiagnosticModel, chosen: Iterable[Dataset], options: Mapping[str, object]) -> str:
    """Returns the form's address, with a query that fills it in to repeat an earlier run."""
    defaults = asdict(TrainingOptions())
    changed = {name: value for name, value in options.items() if value != defaults[name]}
    # A model whose first run made no version is not among the choices yet.
    target = {"model": model.name} if model.latest_number else {"model": NEW_MODEL, "new_name": model.name}
    query = {**target, "dataset": [dataset.pk for dataset in chosen], **changed}
    return reverse("admin:train", query=query)


class TrainingForm(Form):
    dataset = forms.MultipleChoiceField(
        label="Datasets",
        help_text="Several can be combined if they have the same outcome. A patient in two counts once.",
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose a dataset.", "invalid_choice": "That dataset was withdrawn."},
    )
    model = forms.ChoiceField(
        label="Model",
        help_text="The run adds a version to it. Clinicians see nothing new until you make that one live.",
        widget=forms.RadioSelect,
        error_messages={"required": "Choose a model."},
    )
    new_name = forms.CharField(
        label="Name of the new model",
        help_text="Letters, digits, hyphens or underscores.",
        required=False,
        max_length=LONGEST_NAME,
    )
    keep_findings = forms.BooleanField(
        label="Keep the current findings",
        help_text="The new version uses the same ones, whatever a search would find.",
        required=False,
    )

    def __init__(self, data: QueryDict | None, query: QueryDict, models: Sequence[DiagnosticModel]) -> None:
        """Builds the form. `query` holds the first values of a form that has not been sent."""
        super().__init__(data, initial=query.dict())
        self.models = models
        self.offered = {str(dataset.pk): dataset for dataset in datasets.ready()}
        ticked = (query if data is None else data).getlist("dataset")
        if data is None and not query and len(self.offered) == 1:
            ticked = list(self.offered)
        self.chosen = [dataset for pk, dataset in self.offered.items() if pk in ticked]
        self.labels = {column["name"]: column["label"] for each in self.chosen for column in each.columns}
        self.initial["dataset"] = ticked
        sources = {
            pk: hinted(each.name, f"{each.rows:,} patients · {each.outcome_name}")
            for pk, each in self.offered.items()
        }
        targets = {model.name: hinted(model.name, _about(model)) for model in models}
        targets[NEW_MODEL] = hinted("A new model", "For another outcome, or other findings")
        set_choices(self, "dataset", sources)
        set_choices(self, "model", targets)
        for name, label in {"required": "Always use", "excluded": "Never use"}.items():
            self.initial[name] = query.getlist(name)
            self.fields[name] = forms.MultipleChoiceField(
                label=label,
                choices=self.labels,
                required=False,
                error_messages={"invalid_choice": "The chosen datasets have no finding “%(value)s”."},
            )
        self.fields |= {option.name: _option_field(option) for option in ADVANCED}
        if self.chosen:
            self._suggest_model(self.chosen[0])

    @property
    def advanced(self) -> list[forms.BoundField]:
        return [self[option.name] for option in ADVANCED]

    @property
    def advanced_in_use(self) -> bool:
        return any(
            field.errors or str(field.value() or "") != str(field.field.initial or "")
            for field in self.advanced
        )

    @property
    def findings(self) -> list[tuple[str, str, bool, bool]]:
        required, excluded = set(self["required"].value()), set(self["excluded"].value())
        return [(name, label, name in required, name in excluded) for name, label in self.labels.items()]

    @property
    def model_name(self) -> str:
        return self.cleaned_data["new_name" if self.cleaned_data["model"] == NEW_MODEL else "model"]

    @property
    def options(self) -> TrainingOptions:
        given = {option.name: self.cleaned_data[option.name] for option in fields(TrainingOptions)}
        return training.options_from(
            {name: value for name, value in given.items() if value not in (None, "")}
        )

    def clean_new_name(self) -> str:
        name = self.cleaned_data["new_name"].lower()
        if self.cleaned_data.get("model") == NEW_MODEL:
            if not name:
                raise forms.ValidationError("Name the new model.")
            if name in (model.name for model in self.models):
                raise forms.ValidationError("There is a model of that name. Choose it, or another name.")
        return name

    def _suggest_model(self, dataset: Dataset) -> None:
        """Selects the one model that a dataset has trained, or a new one if none has its outcome."""
        owners = set(dataset.versions.values_list("model__name", flat=True))
        if len(owners) == 1:
            self.initial.setdefault("model", owners.pop())
        elif not any(datasets.same_outcome(model.current_version, dataset) for model in self.models):
            self.initial.setdefault("model", NEW_MODEL)
        self.initial.setdefault("new_name", slugify(dataset.name)[:LONGEST_NAME])


def _about(model: DiagnosticModel) -> str:
    live = model.live_version
    return f"{live.outcome_name} · version {live.number} is live" if live else "No version is live"


def _option_field(option: Field) -> forms.Field:
    about = option.metadata
    shared = {"label": about["label"], "initial": option.default, "required": False}
    if "choices" in about:
        return forms.ChoiceField(choices=about["choices"], **shared)
    low, high = about["range"]
    kind = forms.FloatField if option.type is float else forms.IntegerField
    hint = f"{low:,} to {high:,}. {about['hint']}".strip()
    return kind(min_value=low, max_value=high, help_text=hint, **shared)
