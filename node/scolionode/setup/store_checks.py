"""Checks of `database`, `storage` and `syslog`. They migrate and claim nothing, since older nodes may be running."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from shutil import disk_usage
from tempfile import TemporaryFile

from sqlalchemy import Connection, inspect, select, text

from scolionode.config.fields import ConfigError
from scolionode.config.monitoring import SyslogSettings
from scolionode.config.schema import MEGABYTE, Config
from scolionode.setup.check_line import Line
from scolionode.store import schema
from scolionode.store.database import open_database
from scolionode.store.opening import open_storage
from scolionode.store.s3 import Bucket
from scolionode.transport.peers import PeerError
from scolionode.transport.syslog import send_lines

_SERVER = """SELECT current_setting('server_version') AS version, current_setting('server_encoding') AS encoding,
    current_setting('transaction_read_only') = 'on' AS read_only,
    'off' IN (current_setting('fsync'), current_setting('synchronous_commit')) AS forgetful,
    coalesce(has_schema_privilege(current_schema(), 'CREATE'), false) AS may_create"""


def check_store(config: Config) -> Iterator[Line]:
    marks: dict[str, str] | None = None
    if config.database:
        try:
            with closing(open_database(config)) as database, database.reading() as db:
                line, marks = _database(db), _marks(db)
        except OSError as error:
            line = Line("FAIL", "database", str(error))
        yield line
    if config.storage:
        try:
            yield _storage(config, marks)
        except OSError as error:
            cause = f"{config.storage} cannot be used: {error.strerror}" if error.strerror else str(error)
            yield Line("FAIL", "storage", cause)
    if config.syslog:
        yield _syslog(config.syslog)


def _database(db: Connection) -> Line:
    server = db.execute(text(_SERVER)).one()
    has_record = inspect(db).has_table("alembic_version")
    found = int(db.scalar(text("SELECT version_num FROM alembic_version"))) if has_record else 0
    problems = {
        "a newer scolionode has written it; upgrade this one": found > schema.FORMAT,
        "it is read-only; name the primary server": server.read_only,
        "its user may not make tables; make that user its owner": found < schema.FORMAT and not server.may_create,
        f"its encoding is {server.encoding}; make it with ENCODING UTF8": server.encoding != "UTF8",
        "a crash could lose films that it has confirmed; turn on fsync and synchronous_commit": server.forgetful,
    }
    if problem := next((text for text, applies in problems.items() if applies), None):
        return Line("FAIL", "database", problem)
    state = "holds the record" if has_record else "is empty, and the first node will fill it"
    return Line("ok", "database", f"PostgreSQL {server.version.split()[0]} answers, and {state}")


def _marks(db: Connection) -> dict[str, str]:
    query = select(schema.settings).where(schema.settings.c.name.in_(("identity", "storage-marked")))
    return dict(db.execute(query).all()) if inspect(db).has_table(schema.settings.name) else {}


def _storage(config: Config, marks: dict[str, str] | None) -> Line:
    """`marks` are the database's, if it could be asked."""
    storage = open_storage(config)
    identity = storage.identity()
    if marks and "storage-marked" in marks and identity != marks["identity"]:
        return Line("FAIL", "storage", f"{storage.name} is not that of this database; mount or correct it")
    if marks == {} and any(storage.listing()):
        return Line("FAIL", "storage", f"{storage.name} holds another database's films; correct database or storage")
    if isinstance(storage, Bucket):
        storage.try_out()
        return Line("ok", "storage", f"{storage.name} can be listed, read and written")
    folder = Path(storage.name)
    nearest = next(each for each in (folder, *folder.parents) if each.exists())
    with TemporaryFile(dir=nearest):
        free = disk_usage(nearest).free // MEGABYTE
    if free <= config.limits.free_megabytes:
        return Line("FAIL", "storage", f"only {free:,} MB is free for {folder}, so films would be refused")
    state = "is writable" if nearest == folder else "can be made"
    return Line("ok", "storage", f"{folder} {state}; {free:,} MB is free")


def _syslog(settings: SyslogSettings) -> Line:
    server = f"{settings.host} port {settings.port}"
    try:
        send_lines(settings, [])
    except (ConfigError, PeerError) as error:
        return Line("FAIL", "syslog", f"{server}: {error}")
    if settings.protocol == "udp":
        return Line("warn", "syslog", f"UDP cannot tell whether {server} gets the lines; use protocol tcp if you can")
    return Line("ok", "syslog", f"{server} takes a connection")
