"""Filling in the admin's forms by their labels, as a browser without scripts would."""

from collections import defaultdict

from django.core.files.uploadedfile import SimpleUploadedFile

from predictor import jobs
from predictor.models import Dataset, Version
from tests import made_up
from tests.integration.pages.reading import Page, client_of

CORONARY = {"outcome": "coronary", "population": "Made up for a test"}


class Screen(Page):
    """A page, with all that its controls would send and the control that each label names."""

    def __init__(self, response):
        self.response, self.sent, self.labelled = response, defaultdict(list), {}
        self.choices = defaultdict(list)
        self._names, self._label, self._control = {}, None, None
        super().__init__(response)
        self.address = response.request["PATH_INFO"]

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        self.tags.append((tag, given))
        if tag == "label":
            self._label = given.get("for")
        elif tag == "option":
            self.choices[self._control].append(given["value"])
            if "selected" in given:
                self.sent[self._control] = [given["value"]]
        elif tag in ("input", "select", "textarea") and "name" in given:
            self._names[given.get("id")] = self._control = given["name"]
            if given.get("type") == "radio":
                self.choices[given["name"]].append(given["value"])
            if tag != "input" or "checked" in given or given["type"] not in ("radio", "checkbox"):
                self.sent[given["name"]].append(given.get("value", "on" if "checked" in given else ""))

    def handle_data(self, data):
        super().handle_data(data)
        if self._label:
            self.labelled[data], self._label = self._label, None
        elif self.lasttag == "textarea" and data.strip():
            self.sent[self._control] = [data.strip()]

    def name_of(self, label):
        return self._names[self.labelled[label]] if label in self.labelled else label

    def value(self, label):
        return self.sent[self.name_of(label)][0]

    def inputs(self, **wanted):
        return [given for tag, given in self.tags if tag == "input" and wanted.items() <= given.items()]

    @property
    def images(self):
        return [given["src"] for tag, given in self.tags if tag == "img" and given["alt"]]


class Browser:
    def __init__(self, user):
        self.client = client_of(user)

    def open(self, address, **query):
        return Screen(self.client.get(address, query, follow=True))

    def post(self, address, data=None):
        return Screen(self.client.post(address, data, follow=True))

    def send(self, screen, typed=None, **named):
        """Sends the page's form as it stands, but for what is typed, by label or by name."""
        changes = {screen.name_of(label): value for label, value in ((typed or {}) | named).items()}
        return self.post(screen.address, screen.sent | changes)

    def upload(self, table, name="ward.csv"):
        return self.post("/admin/datasets/upload/", {"file": SimpleUploadedFile(name, made_up.as_csv(table))})

    def add_dataset(self, table, name="ward.csv", **statement):
        self.send(self.upload(table, name), CORONARY | statement, keep="on", confirm="")
        dataset = Dataset.objects.latest("pk")
        assert dataset.status == "ready", dataset.reading["questions"]
        return dataset

    def train(self, dataset, **typed):
        self.send(self.open("/admin/runs/new/", dataset=dataset.pk), {"folds": 3} | typed)
        jobs.run_due()
        return Version.objects.latest("pk")
