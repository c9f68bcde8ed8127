"""Steps that the journeys from an upload to a model share."""

import re

from tests import made_up
from tests.browser.admin import follow
from tests.browser.clinic import press, shows


def upload(page, file):
    page.goto("/admin/datasets/upload/")
    page.get_by_label("File").set_input_files(file)
    press(page, "Upload and review")


def made_up_file(name, table):
    return {"name": name, "mimeType": "text/csv", "buffer": made_up.as_csv(table)}


def take_suggestions(page):
    for suggestion in page.get_by_label(
        re.compile("Suggested|checked the suggestions|looked at the columns")
    ).all():
        if suggestion.is_visible():
            suggestion.check()


def state_outcome(page, population, other=None):
    page.get_by_role("radio", name=re.compile("^Something else Such" if other else "^Coronary")).check()
    if other:
        page.get_by_label("Name of the outcome").fill(other)
    page.get_by_label("Who are these patients?").fill(population)


def train_new_model(page, name, also=()):
    follow(page, "Train from this dataset")
    for dataset in also:
        page.get_by_role("checkbox", name=re.compile(f"^{dataset}")).check()
    page.get_by_role("radio", name="A new model").check()
    page.get_by_label("Name of the new model").fill(name)
    press(page, "Start training")
    shows(page, "Version 1 is trained")
    follow(page, "Review it before it goes live")
    press(page, "Make version 1 live")
