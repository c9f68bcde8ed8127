"""A whole site in one file, which either kind of database can be filled from.

The file is a zip archive: `manifest.json`, a line of JSON for each row in `tables/`, and `blobs/`. The
manifest names the migration that the tables had reached. A restore builds the tables up to that one, fills
them, and then applies the rest, so a later release opens it with no code but its own migrations.
"""

import os
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import orjson
from django.apps import apps
from django.apps.registry import Apps
from django.core.exceptions import FieldDoesNotExist, ValidationError
from django.core.management.color import no_style
from django.db import DataError, IntegrityError, connection, models
from django.db.migrations.loader import MigrationLoader
from django.db.models.functions import Cast
from django.utils import timezone

from predictor.models import Blob
from predictor.operations import installation, snapshots
from predictor.services import audit
from predictor.services.audit import Action
from predictor.services.errors import Conflict, Invalid, Unavailable

FORMAT = 1
APP = "predictor"  # the other apps hold only sessions and lockouts
MANIFEST = "manifest.json"
ROWS_AT_A_TIME = 500
MOST_TRIES = 5

Table = type[models.Model]
# What zipfile, orjson and the database raise between them for a file that is not as it was written.
DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
    *(KeyError, TypeError, ValueError, FieldDoesNotExist, ValidationError, DataError, IntegrityError),
)


def back_up(*, path: Path) -> dict[str, int]:
    """Gives the number of rows of each table. The file appears only once it is whole."""
    if path.exists():
        raise Conflict(f"{path} already exists. Choose another name.")
    installation.require_current()
    try:
        with (
            installation.database_errors(),
            tempfile.TemporaryDirectory(prefix=".heartdss-backup-", dir=path.parent) as folder,
        ):
            draft = Path(folder, "draft")
            draft.touch(mode=0o600)
            counts = next(filter(None, (_write(draft) for _ in range(MOST_TRIES))), None)
            if counts is None:
                raise Unavailable("Uploads or cases kept being erased during the backup. Try again.")
            audit.record(None, Action.BACKED_UP)
            draft.rename(path)
    except OSError as error:
        raise Unavailable(f"Cannot write {path}: {error.strerror}.") from error
    return counts


def restore(*, path: Path) -> dict[str, int]:
    """Gives the number of rows of each table. If anything fails, the database stays empty."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise Invalid(f"Cannot read {path}: {error.strerror}.") from error
    with file, installation.alone():
        if installation.installed():
            raise Conflict("This site already holds data. Restore into an empty data folder or database.")
        with installation.changing_tables():
            try:
                with zipfile.ZipFile(file) as archive:
                    counts = _fill(archive, orjson.loads(archive.read(MANIFEST)))
            except DAMAGE as error:
                raise Invalid(
                    f"{path} is damaged, or is no HeartDSS backup. Nothing was restored."
                ) from error
            installation.migrate()
            audit.record(None, Action.RESTORED)
    return counts


def _tables(registry: Apps) -> dict[str, Table]:
    found = registry.get_app_config(APP).get_models(include_auto_created=True)
    return {str(table._meta.model_name): table for table in found if table._meta.model_name != "worker"}


def _write(path: Path) -> dict[str, int] | None:
    """None if a blob was erased before it had been copied."""
    tables = _tables(apps)
    columns = {name: [field.attname for field in table._meta.fields] for name, table in tables.items()}
    manifest = {
        "format": FORMAT,
        "made_at": timezone.now(),
        "migration": MigrationLoader(None).graph.leaf_nodes(APP)[0][1],
        "columns": columns,
    }
    counts = dict.fromkeys(tables, 0)
    with path.open("wb") as file, snapshots.frozen(list(tables.values())) as blobs:
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for ((key, content),) in _pages(Blob, 1):
                archive.writestr(f"blobs/{key}", content)
                counts["blob"] += 1
            if counts["blob"] != blobs:
                return None
            for name, table in tables.items():
                if table is Blob:
                    continue
                with archive.open(f"tables/{name}.jsonl", "w", force_zip64=True) as member:
                    for page in _pages(table, ROWS_AT_A_TIME):
                        member.write(b"".join(orjson.dumps(row) + b"\n" for row in page))
                        counts[name] += len(page)
            archive.writestr(MANIFEST, orjson.dumps(manifest | {"rows": counts}, option=orjson.OPT_INDENT_2))
        file.flush()
        os.fsync(file.fileno())
    return counts


def _pages(table: Table, size: int) -> Iterator[list[tuple[Any, ...]]]:
    """Each page is a query of its own, so that no lock is held while it is written out."""
    fields = table._meta.fields
    key = fields.index(table._meta.pk)
    # JSON is copied as its text, which is exact and several times quicker.
    cells = [
        Cast(f.name, models.TextField()) if isinstance(f, models.JSONField) else f.attname for f in fields
    ]
    left = rows = table._base_manager.order_by("pk").values_list(*cells)
    while page := list(left[:size]):
        yield page
        left = rows.filter(pk__gt=page[-1][key])


def _fill(archive: zipfile.ZipFile, manifest: dict[str, Any]) -> dict[str, int]:
    loader, reached = MigrationLoader(None), (APP, manifest["migration"])
    if manifest["format"] > FORMAT or reached not in loader.graph.nodes:
        raise Invalid("This backup is from a newer release of HeartDSS. Upgrade to restore it.")
    installation.migrate([reached, *(leaf for leaf in loader.graph.leaf_nodes() if leaf[0] != APP)])
    if connection.vendor == "postgresql":
        # A model and its live version refer to each other, and a migration leaves that checked row by row.
        connection.cursor().execute("SET CONSTRAINTS ALL DEFERRED")
    tables = _tables(loader.project_state(reached).apps)
    for name, table in tables.items():
        if name == "blob":
            for member in filter(lambda member: member.startswith("blobs/"), archive.namelist()):
                _insert(table, ["id", "content"], [(member.removeprefix("blobs/"), archive.read(member))])
        else:
            with archive.open(f"tables/{name}.jsonl") as lines:
                while page := list(islice(lines, ROWS_AT_A_TIME)):
                    _insert(table, manifest["columns"][name], map(orjson.loads, page))
    counts = {name: table._base_manager.count() for name, table in tables.items()}
    if counts != manifest["rows"]:
        raise ValueError("Rows are missing.")
    connection.check_constraints()
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), list(tables.values())):
            cursor.execute(statement)
    return counts


def _insert(table: Table, columns: list[str], rows: Iterable[Iterable[Any]]) -> None:
    """Not by `bulk_create`, which would put the present time into a token's date of creation."""
    fields: list[Any] = [table._meta.get_field(column) for column in columns]
    with connection.cursor() as cursor:
        database = cursor.db

        def stored(field: models.Field, cell: Any) -> Any:
            is_json = isinstance(field, models.JSONField)
            return cell if is_json else field.get_db_prep_save(field.to_python(cell), database)

        names = ", ".join(database.ops.quote_name(field.column) for field in fields)
        cursor.executemany(
            f"INSERT INTO {table._meta.db_table} ({names}) VALUES ({', '.join(['%s'] * len(fields))})",
            [[stored(field, cell) for field, cell in zip(fields, row, strict=True)] for row in rows],
        )


def in_words(counts: dict[str, int]) -> str:
    named = {"user": "users", "dataset": "datasets", "version": "versions", "prediction": "assessments"}
    return ", ".join(f"{words}: {counts[name]:,}" for name, words in named.items())
