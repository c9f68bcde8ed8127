"""The last id that each table gave out is carried across a restore or an upgrade.

A restore, or a migration that rebuilds a table, would set it back to the highest id still in use. The next
row would then take the id of a deleted one, which the audit trail and clients still name.
"""

from collections.abc import Mapping

from django.db import connection


def last_ids() -> dict[str, int]:
    """Returns the last id by table name, for the tables that have given one out."""
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT name, seq FROM sqlite_sequence")
        else:
            cursor.execute(
                "SELECT refobjid::regclass::text, pg_sequence_last_value(objid) FROM pg_depend "
                "JOIN pg_sequence ON seqrelid = objid WHERE classid = 'pg_class'::regclass AND deptype = 'i'"
            )
        return {table: last for table, last in cursor.fetchall() if last and table.startswith("predictor_")}


def advance_to(earlier: Mapping[str, int]) -> None:
    """Makes each table continue after the id that `last_ids` returned earlier."""
    now, tables = last_ids(), connection.introspection.table_names()
    with connection.cursor() as cursor:
        for table, last in earlier.items():
            if table not in tables or last <= now.get(table, 0):
                continue
            if connection.vendor == "sqlite":
                cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
                cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [table, last])
            else:
                cursor.execute("SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)", [table, last])
