"""What the upgrade from 0.2.0 works out about tokens and teams, from the rows that it stored."""

from datetime import timedelta
from importlib import import_module

from django.apps import apps
from django.test import Client
from django.utils import timezone

from predictor.models import User
from predictor.services.accounts import teams
from tests.integration.ehr.launching import launch


def test_earlier_removals_last_and_long_absent_users_tokens_lapse(ehr, admin):
    for name in ("removed", "back", "absent"):
        launch(Client(), ehr, claims={"sub": name, "name": name})
    team = ehr.system.team
    for name in ("removed", "back"):
        teams.leave(team, User.objects.get(username=name), by=admin)  # as 0.2.0 removed a member
    teams.join(team, User.objects.get(username="back"))
    User.objects.update(tokens_lapse_at=None)
    User.objects.filter(username__in=["absent", "admin"]).update(last_login=timezone.now() - timedelta(31))

    for step in import_module("predictor.migrations.0024_carry_access_over").Migration.operations:
        step.code(apps, None)
    assert [each.username for each in team.excluded.all()] == ["removed"]
    assert [each.username for each in User.objects.all() if each.tokens_have_lapsed] == ["absent"]
