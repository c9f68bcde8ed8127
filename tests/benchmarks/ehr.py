"""A CDS Hooks card with everything prefetched, over HTTP, with a newly signed ES384 token each time."""

import json
import statistics
import tempfile
import time
from contextlib import closing

from tests import record_system
from tests.benchmarks import timing
from tests.record_system import CHEST_PAIN, DIABETES, bundle, condition, patient
from tests.site import Site

CALLS = 200
LONGEST = 0.1  # seconds
REGISTER = """
from predictor.models import Team
team = Team.objects.create(name="Clinic")
team.record_systems.create(name="A", fhir_base={0.base!r}, cds_issuer={0.url!r}, cds_keys={0.key_set})
"""


def call_with(entries):
    """Half are conditions, and half procedures."""
    conditions = [condition("p1", CHEST_PAIN), *(condition("p1", DIABETES) for _ in range(entries // 2 - 1))]
    procedures = [condition("p1", DIABETES) | {"resourceType": "Procedure"} for _ in conditions]
    prefetch = {"Patient": patient("p1"), "Condition": bundle(conditions), "Procedure": bundle(procedures)}
    context = {"userId": "Practitioner/7", "patientId": "p1"}
    return json.dumps({"hook": "patient-view", "hookInstance": "1", "context": context, "prefetch": prefetch})


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Site(folder).prepared()) as site,
        record_system.running() as ehr,
    ):
        site.command("shell", "--no-imports", "-c", REGISTER.format(ehr))
        client, address = site.start().browser(), f"{site.url}/cds-services/coronary-assessment"

        def timed(body):
            headers = {"Authorization": f"Bearer {ehr.sign({'aud': address})}"}
            start = time.perf_counter()
            assert client.post(address, content=body, headers=headers).json()["cards"]
            return time.perf_counter() - start

        timing.row("A process's first card, which loads its libraries", timing.duration(timed(call_with(2))))
        for entries in (20, 500):
            body = call_with(entries)
            times = [timed(body) for _ in range(CALLS)]
            median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
            figure = f"median {timing.duration(median)}, 95th centile {timing.duration(slow)}"
            timing.row(
                f"A card from {entries} conditions and procedures", figure, "under 100 ms", slow < LONGEST
            )
