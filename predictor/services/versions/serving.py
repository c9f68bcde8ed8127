"""Each process keeps the versions that it has opened in memory.

Each request asks the database which version is live, so every process follows an activation at once.
"""

import threading
import time
from collections import OrderedDict
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TypedDict

from django.db import Error, connection
from django.db.models import F

from predictor.clinical.archive import Unreadable
from predictor.clinical.finding import Finding, Value
from predictor.clinical.known import KNOWN
from predictor.learning.stored import StoredModel
from predictor.models import Blob, DiagnosticModel, Version
from predictor.services.datasets import datasets
from predictor.services.errors import Conflict, Invalid, Refused, Unavailable

MOST_OPENED = 16
MOST_WAITING = 2  # new versions that are opened before anyone has made them live
WATCH_SECONDS = 1


class Disclosed(TypedDict):
    """Holds what may be shown of a stored case. Both values are None once the case is withdrawn."""

    outcome: str | None
    findings: dict[str, Value] | None


class LoadedVersion:
    """A loaded version has its stored model open. Each answer takes everything from one of these."""

    def __init__(self, version: Version, stored: StoredModel) -> None:
        self.version = version
        self.stored = stored
        self.findings = version.findings
        self.outcome = version.outcome
        self.scorer = stored.scorer(coronary=version.coronary)
        self.scorer.warm_up()
        self.case = lru_cache(maxsize=4096)(self._case)

    @cached_property
    def hidden(self) -> set[str]:
        """Names the columns that may identify a patient. Clinicians are shown nothing of them."""
        served = self.version.model.versions.filter(stored__isnull=False)
        return datasets.hidden_columns(datasets.ready().filter(versions__in=served).distinct())

    @cached_property
    def accepted(self) -> dict[str, Finding]:
        """Returns the findings that a client may send: the version's own, then those that are only stored."""
        others = [*KNOWN.values(), *(f for f in self.version.model.findings if f.name not in self.hidden)]
        own = {finding.name: finding for finding in self.findings}
        return own | {finding.name: finding for finding in others if finding.name not in own}

    @cached_property
    def validated_columns(self) -> list[int]:
        """Returns the positions in `accepted` of the findings that the validation folds hold."""
        return [list(self.accepted).index(name) for name in self.stored.fold_models.cases.names]

    def _case(self, row: int) -> Disclosed:
        """Returns all that may be disclosed about a stored case."""
        cases = self.stored.classifier.cases
        codes = zip(self.findings, cases.values[row].tolist(), strict=True)
        return {
            "outcome": cases.classes[cases.outcomes[row]],
            "findings": {
                finding.name: finding.disclose(code)
                for finding, code in codes
                if finding.name not in self.hidden
            },
        }


@dataclass(frozen=True)
class _Key:
    version: int
    stored: int | None
    revision: int  # of its model


_opened: OrderedDict[_Key, LoadedVersion] = OrderedDict()
_opening = threading.Lock()


def live(model_name: str) -> LoadedVersion:
    # Every prediction runs this. The ORM would add about 0.25 ms to a request of 3.3 ms, which its target in
    # tests/benchmarks/service.py cannot spare.
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT v.id, v.stored_id, m.revision FROM predictor_diagnosticmodel m "
            "LEFT JOIN predictor_version v ON v.id = m.live_version_id WHERE m.name = %s",
            [model_name.lower()],
        )
        row = cursor.fetchone()
    if row and row[0]:
        found = _open(_Key(*row))
        if found.version.obsolete:  # only while an upgrade is training its successor
            raise Unavailable(found.version.barred)
        return found
    if row and DiagnosticModel.objects.get(name=model_name.lower()).retirement:
        raise Conflict(
            f"The model “{model_name.lower()}” is out of service, so it assesses nobody. "
            "Its earlier results can still be read. An admin can bring it back.",
            field="model",
        )
    raise Invalid("No model of that name has a live version.", field="model")


def load(version: Version) -> LoadedVersion:
    return _open(_Key(version.pk, version.stored_id, version.model.revision))


def watch() -> None:
    """Opens live and new versions ahead of their first patient, and forgets erased ones. It never returns."""
    while True:
        try:
            refresh()
        except Error:
            connection.close()
        time.sleep(WATCH_SECONDS)


def refresh() -> None:
    kept = set(Version.objects.filter(stored__isnull=False).values_list("pk", flat=True))
    with _opening:
        for key in [key for key in _opened if key.version not in kept]:
            del _opened[key]
    stored = Version.objects.filter(pk__in=kept).values_list("pk", "stored_id", "model__revision")
    serving = list(stored.filter(model__live_version=F("pk")))
    next_to_serve = stored.filter(number=F("model__latest_number"), activations=None).order_by("-pk")
    for row in [*serving, *next_to_serve[:MOST_WAITING]][: MOST_OPENED // 2]:
        with suppress(Refused):  # its users get the reason
            opened = _open(_Key(*row))
            if row in serving:
                _ = opened.accepted  # its queries would take longer than the rest of the first prediction


def forget() -> None:
    with _opening:
        _opened.clear()


def _open(key: _Key) -> LoadedVersion:
    if found := _opened.get(key):
        return found
    with _opening:
        if key not in _opened:
            version = Version.objects.select_related("model").get(pk=key.version)
            same = [old for old in _opened if (old.version, old.stored) == (key.version, key.stored)]
            _opened[key] = LoadedVersion(version, _opened.pop(same[0]).stored if same else _read(version))
            if len(_opened) > MOST_OPENED:
                _opened.popitem(last=False)
        return _opened[key]


def _read(version: Version) -> StoredModel:
    content = Blob.read(version.stored_id)
    try:
        if content is None:
            raise Unreadable("Its cases were withdrawn.")
        return StoredModel.from_bytes(content)
    except Unreadable as error:
        raise Unavailable(
            f"{version} cannot be opened. {error} An admin can make another version live."
        ) from error
