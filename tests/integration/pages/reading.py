"""Using the pages as a browser without scripts would."""

from html.parser import HTMLParser

from django.test import Client

from predictor.models import Prediction
from tests.site import PASSWORD

STABLE = {"findings.presentation": "stable"}
ANGINA = STABLE | {
    "findings.chest_pain": "typical_angina",
    "findings.resting_ecg": "normal",
    "findings.max_heart_rate": "128",
    "findings.exercise_angina": "yes",
    "findings.st_depression": "1.8",
}


class Page(HTMLParser):
    """A response's `text`, and the `values` that its inputs would send."""

    def __init__(self, response):
        super().__init__()
        self._words, self.values, self.tags = [], {}, []
        self.feed(response.content.decode())
        self.text = " ".join("".join(self._words).split())

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.tags.append((tag, attributes))
        if tag == "input" and (attributes["type"] != "radio" or "checked" in attributes):
            self.values[attributes["name"]] = attributes.get("value", "")

    def handle_data(self, data):
        self._words.append(data)


def client_of(user):
    client = Client()
    assert client.post("/sign-in/", {"username": user.username, "password": PASSWORD}).status_code == 302
    return client


def send(client, typed, address="/"):
    """Opens the form, types over what it holds, and follows the answer. A patient is stable unless said."""
    return client.post(address, STABLE | Page(client.get(address)).values | typed, follow=True)


def assess(client, typed=ANGINA, address="/"):
    response = send(client, typed, address)
    assert response.redirect_chain, Page(response).text
    return Prediction.objects.get(pk=response.resolver_match.kwargs["key"]), Page(response)
