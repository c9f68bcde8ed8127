"""Inserts rows with cached SQL, for the four that `POST predictions/` waits for.

`Model.save` builds its SQL afresh each time. Avoiding that saves about 0.25 ms of a 3.3 ms request, which is
too near its target in tests/benchmarks/service.py to spare it.
"""

from functools import cache

from django.db import DEFAULT_DB_ALIAS, connections, models


def insert(row: models.Model) -> None:
    """Inserts the row as `save(force_insert=True)` would, but sends no signal."""
    statement, fields = _statement(type(row))
    database = connections[DEFAULT_DB_ALIAS]
    returning = row.pk is None and database.vendor == "postgresql"
    with database.cursor() as cursor:
        values = [field.get_db_prep_save(getattr(row, field.attname), database) for field in fields]
        cursor.execute(f"{statement} RETURNING id" if returning else statement, values)
        if row.pk is None:
            row.pk = cursor.fetchone()[0] if returning else cursor.lastrowid
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


@cache
def _statement(table: type[models.Model]) -> tuple[str, list[models.Field]]:
    quoted = connections[DEFAULT_DB_ALIAS].ops.quote_name
    fields = [field for field in table._meta.fields if field is not table._meta.auto_field]
    columns = ", ".join(quoted(str(field.column)) for field in fields)
    values = ", ".join(["%s"] * len(fields))
    return f"INSERT INTO {quoted(table._meta.db_table)} ({columns}) VALUES ({values})", fields
