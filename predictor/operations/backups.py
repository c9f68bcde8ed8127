"""A backup copies a whole site into one file, from which either kind of database can be restored.

The file is a zip archive: `manifest.json`, a line of JSON for each row in `tables/`, and `blobs/`. The
manifest names the migration that the tables had reached. A restore builds the tables up to that one, fills
them, and then applies the rest, so a later release opens it with no code but its own migrations.
"""

import os
import re
import shutil
import tempfile
import zipfile
import zlib
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import IO, Any, NotRequired, TypedDict

import orjson
from django.apps.registry import Apps
from django.core.exceptions import FieldDoesNotExist, ValidationError
from django.core.management.color import no_style
from django.core.serializers.json import DjangoJSONEncoder
from django.db import DataError, IntegrityError, connection, models, transaction
from django.db.migrations.loader import MigrationLoader
from django.db.models.functions import Cast
from django.utils import timezone
from filelock import FileLock

from predictor.models import User
from predictor.operations import installation, sequences
from predictor.services import audit
from predictor.services.audit import Action
from predictor.services.errors import Conflict, Invalid, Unavailable

FORMAT = 1
APP = "predictor"  # the other apps hold only sessions and lockouts
MANIFEST = "manifest.json"
ROWS_AT_A_TIME = 500
DRAFT = ".heartdss-backup-"
RESTORE_CACHE_KB = 65_536  # of SQLite's pages. With its usual 2 MB, it would write each index many times over
# A cell of these is the same in JSON and in the database. JSON itself is copied as its text.
PLAIN = (
    *(models.CharField, models.TextField, models.JSONField),
    *(models.IntegerField, models.FloatField, models.BooleanField),
)

Table = type[models.Model]
# What zipfile, orjson and the database raise between them for a file that is not as it was written.
DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
    *(KeyError, TypeError, ValueError, FieldDoesNotExist, ValidationError, DataError, IntegrityError),
)


class Manifest(TypedDict):
    """The manifest says what a backup holds, so that a restore can check that nothing is missing."""

    format: int
    made_at: str
    migration: str
    columns: dict[str, list[str]]  # by table
    rows: dict[str, int]
    last_ids: NotRequired[dict[str, int]]


def back_up(*, path: Path) -> dict[str, int]:
    """Writes the site to a new file, which appears only once it is whole. Returns each table's row count.

    It changes no table's shape, so it also backs up the site of an earlier release.
    """
    if path.exists():
        raise _taken(path)
    if not installation.exists():
        raise Unavailable("There is no site here. Check HEARTDSS_DATA_DIR and DATABASE_URL.")
    try:
        _remove_abandoned_drafts(path.parent)
        # It has no name, so nothing is left of it however this process ends.
        with installation.database_errors(), tempfile.TemporaryFile(dir=path.parent) as archive:
            with _snapshot():
                migration = installation.last_migration()
                tables = _tables(MigrationLoader(None).project_state((APP, migration)).apps)
                counts = _write(archive, migration, tables)
            tables["auditevent"]._base_manager.create(action=Action.BACKED_UP)
            _publish(archive, path)
    except OSError as error:
        raise Unavailable(f"Cannot write {path}: {error.strerror}.") from error
    return counts


def restore(*, path: Path) -> dict[str, int]:
    """Fills an unused site from a backup, all or nothing. Returns each table's row count."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise Invalid(f"Cannot read {path}: {error.strerror}.") from error
    with file, installation.exclusive_access():
        if installed := installation.installed():
            _require_unused()
        else:
            installation.compact()
        with installation.changing_tables():
            if installed:
                installation.drop_tables()
            try:
                with zipfile.ZipFile(file) as archive:
                    manifest: Manifest = orjson.loads(archive.read(MANIFEST))
                    counts = fill_tables(archive, manifest)
            except DAMAGE as error:
                raise Invalid(
                    f"{path} is damaged, or is no HeartDSS backup. Nothing was restored."
                ) from error
            installation.migrate()
            sequences.advance_to(manifest.get("last_ids", {}))
            audit.record(None, Action.RESTORED)
    installation.prepare()
    return counts


def _taken(path: Path) -> Conflict:
    return Conflict(f"{path} already exists. Choose another name.")


def _require_unused() -> None:
    """Refuses a site that has a user, or is running. One with no user holds only what it made by itself."""
    if User.objects.exists():
        raise Conflict("This site already holds data. Restore into an empty data folder or database.")
    if installation.running():  # it would go on answering from the model that it has in memory
        raise Conflict("This site is running. Stop it first.")


@contextmanager
def _snapshot() -> Iterator[None]:
    """Makes every query in the block see the database at one moment, without holding up writers."""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with transaction.atomic(durable=True):
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
                cursor.execute(f"SET LOCAL {installation.IDLE_LIMIT} = 0")  # the backup's disk may be slow
                yield
            return
        # Without a write-ahead log, a reader blocks every writer.
        if cursor.execute("PRAGMA journal_mode").fetchone() != ("wal",) and installation.running():
            raise Conflict(
                "An earlier release of HeartDSS is running this site. Take the backup with that release, "
                "or stop the site first."
            )
        cursor.execute("BEGIN DEFERRED")  # `atomic` would take the write lock
        try:
            yield
        finally:
            connection.connection.rollback()


def _tables(registry: Apps) -> dict[str, Table]:
    """Returns the tables that a backup holds, by name."""
    found = registry.get_app_config(APP).get_models(include_auto_created=True)
    return {
        str(table._meta.model_name): table
        for table in found
        if table._meta.model_name != "worker" and not table._meta.proxy
    }


def _fields(table: Table) -> list[models.Field]:
    return [field for field in table._meta.fields if not field.generated]


def _write(file: IO[bytes], migration: str, tables: dict[str, Table]) -> dict[str, int]:
    """Writes the archive, and returns each table's row count."""
    counts = dict.fromkeys(tables, 0)
    manifest: Manifest = {
        "format": FORMAT,
        "made_at": timezone.now().isoformat(),
        "migration": migration,
        "columns": {name: [field.attname for field in _fields(table)] for name, table in tables.items()},
        "rows": counts,
        "last_ids": sequences.last_ids(),
    }
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for ((key, content),) in _pages(tables["blob"], 1):
            archive.writestr(f"blobs/{key}", content)
            counts["blob"] += 1
        for name in sorted(tables.keys() - {"blob"}):
            with archive.open(f"tables/{name}.jsonl", "w", force_zip64=True) as member:
                counts[name] = _write_rows(_pages(tables[name], ROWS_AT_A_TIME), member)
        archive.writestr(MANIFEST, orjson.dumps(manifest, option=orjson.OPT_INDENT_2))
    return counts


def _write_rows(pages: Iterable[list[tuple[Any, ...]]], member: IO[bytes]) -> int:
    """Writes the rows and returns their number. One page is compressed while the next is read."""
    count = 0
    writing: Future[int] | None = None
    with ThreadPoolExecutor(1) as compressor:
        for page in pages:
            lines = b"".join(orjson.dumps(row, _as_text, orjson.OPT_APPEND_NEWLINE) for row in page)
            if writing:
                writing.result()
            writing = compressor.submit(member.write, lines)
            count += len(page)
    if writing:
        writing.result()
    return count


def _pages(table: Table, size: int) -> Iterator[list[tuple[Any, ...]]]:
    """Yields the table's rows in the order of their keys, `size` at a time."""
    fields = _fields(table)
    key = fields.index(table._meta.pk)
    # JSON is copied as its text, which is exact and several times quicker.
    cells = [
        Cast(f.name, models.TextField()) if isinstance(f, models.JSONField) else f.attname for f in fields
    ]
    left = rows = table._base_manager.order_by(fields[key].attname).values_list(*cells)
    while page := list(left[:size]):
        yield page
        left = rows.filter(pk__gt=page[-1][key])


def _as_text(cell: object) -> str:
    """Returns a cell that JSON has no type for as the text that its field's `to_python` reads."""
    return (
        b64encode(cell).decode()
        if isinstance(cell, bytes | memoryview)
        else DjangoJSONEncoder().default(cell)
    )


def _publish(archive: IO[bytes], path: Path) -> None:
    """Copies the archive to `path`. Only a kill meanwhile leaves a draft, which the next backup removes."""
    with (
        tempfile.TemporaryDirectory(prefix=DRAFT, dir=path.parent, ignore_cleanup_errors=True) as folder,
        FileLock(Path(folder, "lock")),
    ):
        draft = Path(folder, "draft")
        draft.touch(mode=0o600)
        archive.seek(0)
        with draft.open("wb") as file:
            shutil.copyfileobj(archive, file, 2**20)
            file.flush()
            os.fsync(file.fileno())
        try:
            path.touch(mode=0o600, exist_ok=False)  # another backup may have taken the name meanwhile
        except FileExistsError:
            raise _taken(path) from None
        draft.replace(path)


def _remove_abandoned_drafts(folder: Path) -> None:
    """Removes the drafts of killed backups. One that is alive holds its draft's lock."""
    for draft in folder.glob(f"{DRAFT}*/draft"):
        with suppress(OSError):  # as when the lock is held
            with FileLock(draft.with_name("lock"), blocking=False):
                draft.unlink(missing_ok=True)
            shutil.rmtree(draft.parent)


def fill_tables(archive: zipfile.ZipFile, manifest: Manifest) -> dict[str, int]:
    """Builds the tables as they were at the backup's migration, and inserts its rows."""
    loader = MigrationLoader(None)
    if manifest["format"] > FORMAT or (reached := (APP, manifest["migration"])) not in loader.graph.nodes:
        raise Invalid("This backup is from a newer release of HeartDSS. Upgrade to restore it.")
    if connection.vendor == "sqlite":
        connection.cursor().execute(f"PRAGMA cache_size = -{RESTORE_CACHE_KB}")
    installation.migrate([reached, *(leaf for leaf in loader.graph.leaf_nodes() if leaf[0] != APP)])
    tables = _tables(loader.project_state(reached).apps)
    for table in tables.values():
        if table._base_manager.exists():  # the backup has its own copy of any row that a migration adds
            connection.cursor().execute(f"DELETE FROM {table._meta.db_table}")
    for name, table in tables.items():
        if name == "blob":
            for member in filter(re.compile(r"blobs/\d+").fullmatch, archive.namelist()):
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
    """Inserts the rows as they are. `bulk_create` would set a token's date of creation to the present."""
    fields: list[Any] = [table._meta.get_field(column) for column in columns]
    cells = [
        [None if cell is None else adapt(cell) for cell in column] if (adapt := _adapter(field)) else column
        for field, column in zip(fields, zip(*rows, strict=True), strict=True)
    ]
    names = ", ".join(connection.ops.quote_name(field.column) for field in fields)
    with connection.cursor() as cursor:
        cursor.executemany(
            f"INSERT INTO {table._meta.db_table} ({names}) VALUES ({', '.join(['%s'] * len(fields))})",
            list(zip(*cells, strict=True)),
        )


def _adapter(field: models.Field) -> Callable[[Any], object] | None:
    """Returns what converts a JSON cell for the database. The general way, at the end, is 5 times as slow."""
    if isinstance(field, models.ForeignKey):
        return _adapter(field.target_field)
    if isinstance(field, PLAIN):
        return None
    if isinstance(field, models.UUIDField):
        return lambda cell: str.replace(cell, "-", "")
    if isinstance(field, models.DateTimeField):
        adapt = connection.ops.adapt_datetimefield_value
        return lambda cell: adapt(datetime.fromisoformat(cell))
    return lambda cell: field.get_db_prep_save(field.to_python(cell), connection)


def in_words(counts: dict[str, int]) -> str:
    """Returns the main row counts as a phrase for the operator."""
    named = {"user": "users", "dataset": "datasets", "version": "versions", "prediction": "assessments"}
    return ", ".join(f"{words}: {counts[name]:,}" for name, words in named.items())
