"""Fills in what 0.2.0 did not store: when tokens lapse, whom an admin took out of a team, and saves."""

from datetime import timedelta

from django.apps.registry import Apps
from django.db import migrations


def start_token_lapses(apps: Apps, schema_editor: object) -> None:
    for user in apps.get_model("predictor", "User").objects.filter(identities__isnull=False).distinct():
        user.tokens_lapse_at = (user.last_login or user.created_at) + timedelta(days=30)
        user.save(update_fields=["tokens_lapse_at"])


def keep_removed_members_out(apps: Apps, schema_editor: object) -> None:
    """Excludes each user whom an admin took out of a record system's team, and who has not rejoined it."""
    users = apps.get_model("predictor", "User").objects
    removals = (
        apps.get_model("predictor", "AuditEvent").objects.filter(action="member_removed").exclude(actor="")
    )
    subjects = [each.partition(" from ") for each in removals.values_list("subject", flat=True)]
    for team in apps.get_model("predictor", "Team").objects.filter(record_systems__isnull=False).distinct():
        names = {username for username, _, team_name in subjects if team_name == team.name}
        team.excluded.add(*users.filter(username__in=names).exclude(teams=team))


def count_saves(apps: Apps, schema_editor: object) -> None:
    entries = apps.get_model("predictor", "RecordEntry").objects
    entries.exclude(status="").update(times_saved=1)
    entries.filter(in_doubt=True).update(sent_status="final")


class Migration(migrations.Migration):
    dependencies = [("predictor", "0023_vendors_and_lasting_access")]

    operations = [
        migrations.RunPython(step, migrations.RunPython.noop)
        for step in (start_token_lapses, keep_removed_members_out, count_saves)
    ]
