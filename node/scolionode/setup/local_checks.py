"""Checks of the node's own machine. None of them makes the spool, which may be meant for another user."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from shutil import disk_usage
from tempfile import TemporaryFile

from cryptography.x509 import load_pem_x509_certificates
from psutil import Process

from scolio.errors import ModelError
from scolio.report.model import Model
from scolio.report.template import TemplateError
from scolio.runtime.machine import cpu_problem, driver_problem
from scolionode.config.fields import ConfigError
from scolionode.config.schema import MEGABYTE, Config, Listen
from scolionode.config.template import load_template
from scolionode.config.tls import ClientTls, ServerTls
from scolionode.config.web import is_loopback
from scolionode.outputs.typefaces import font_problem
from scolionode.setup.check_line import Line
from scolionode.store.opening import open_store
from scolionode.store.spool import locked
from scolionode.transport.receiver import bind

_NOTICE = timedelta(days=30)


def check_machine(config: Config) -> Iterator[Line]:
    yield from _runtime(config)
    yield from _wording(config)
    spool, running = _spool(config)
    yield spool
    taken: dict[int, str] = {}
    for key, server in (("listen", config.listen), ("web", config.web), ("monitoring", config.monitoring)):
        if server and server.port and taken.setdefault(server.port, key) != key:
            yield Line("FAIL", key, f"port {server.port} is also {taken[server.port]}.port; change one of them")
        elif server:
            yield _port(key, server.host, server.port, running)
    remote = [each.host for each in config.destinations if each.protocol == "dicom" and not is_loopback(each.host)]
    if remote and is_loopback(config.listen.host):
        text = f"only this machine can send to {config.listen.host}; to take films from {remote[0]}"
        yield Line("warn", "listen", f"{text}, set listen.host to 0.0.0.0")
    for key, secured in (("listen.tls", config.listen), ("web.tls", config.web)):
        if secured and secured.tls:
            yield from check_tls(key, secured.tls)


def check_tls(subject: str, tls: ServerTls | ClientTls) -> Iterator[Line]:
    try:
        tls.context()
    except ConfigError as error:
        yield Line("FAIL", subject, error.message.removeprefix("tls: "))
        return
    for path, is_bundle in ((tls.certificate, False), (tls.ca, True)):
        if path:
            yield _dates(subject, path, is_bundle)


def _dates(subject: str, path: Path, is_bundle: bool) -> Line:
    """A chain lasts as long as its first link to expire, and a bundle of authorities as long as its last."""
    try:
        certificates = load_pem_x509_certificates(path.read_bytes())
    except ValueError:
        return Line("warn", subject, f"the dates of {path} could not be read")
    certificate = (max if is_bundle else min)(certificates, key=lambda each: each.not_valid_after_utc)
    start, end, now = certificate.not_valid_before_utc, certificate.not_valid_after_utc, datetime.now(UTC)
    if end < now:
        return Line("FAIL", subject, f"the certificate {path} expired on {end:%Y-%m-%d}; renew it")
    if start > now:
        return Line(
            "FAIL", subject, f"the certificate {path} is not valid until {start:%Y-%m-%d %H:%M} UTC; check the clock"
        )
    if end < now + _NOTICE:
        return Line("warn", subject, f"the certificate {path} expires on {end:%Y-%m-%d}; renew it soon")
    return Line("ok", subject, f"the certificate {path} is valid until {end:%Y-%m-%d}")


def _runtime(config: Config) -> Iterator[Line]:
    """The model is not loaded where that could end the process."""
    if config.runtime != "cpu" and (problem := driver_problem()):
        yield Line("FAIL" if config.runtime == "tensorrt" else "warn", "GPU", problem)
        if config.runtime == "tensorrt":
            return
    if config.runtime != "tensorrt" and (problem := cpu_problem()):
        yield Line("FAIL", "CPU", problem)
        return
    yield _model(config)


def _model(config: Config) -> Line:
    try:
        model = Model(config.model, config.runtime, config.threads)
    except ModelError as error:
        return Line("FAIL", "model", str(error))
    return Line("ok", "model", f"{model.version} loads, and runs on {model.runtime}")


def _wording(config: Config) -> Iterator[Line]:
    if path := config.impression_template:
        try:
            load_template(path)
            yield Line("ok", "impression_template", f"{path} words every sample study")
        except TemplateError as error:
            yield Line("FAIL", "impression_template", f"{path}: {error}")
    if font := config.pdf.font:
        problem = font_problem(font)
        yield Line("FAIL" if problem else "ok", "pdf.font", f"{font}: {problem}" if problem else f"{font} is a font")


def _spool(config: Config) -> tuple[Line, bool]:
    """Its line, and whether a node is running on it."""
    folder, running = config.spool, False
    try:
        nearest = next(each for each in (folder, *folder.parents) if each.exists())
        with TemporaryFile(dir=nearest):
            free = disk_usage(nearest).free // MEGABYTE
        if nearest == folder:
            with locked(folder) as got:
                running = not got
        # Opening a store migrates it, which must not happen under a node that runs.
        if not (config.database or running) and any(folder.glob("*.sqlite")):
            open_store(config).close()
    except OSError as error:
        cure = "give it to the user who runs the node, or set spool to another folder"
        text = f"{folder} is not writable by {_user()} ({error.strerror}); {cure}"
        return Line("FAIL", "spool", text if error.strerror else str(error)), False
    if free <= config.limits.free_megabytes:
        text = f"only {free:,} MB is free for {folder}, so films would be refused"
        return Line("FAIL", "spool", f"{text}; make room, or lower limits.free_megabytes"), running
    state = f"{'is writable' if nearest == folder else 'can be made'} by {_user()}"
    return Line("ok", "spool", f"{folder} {state}{', and a node runs on it' * running}; {free:,} MB is free"), running


def _user() -> str:
    """Named in the spool's line, since what root can write the service's user often cannot."""
    return f"the user {Process().username()}"


def _port(key: str, host: str, port: int, running: bool) -> Line:
    try:
        bind(Listen(host=host, port=port)).close()
    except OSError as error:
        if running and "in use" in str(error):
            return Line("ok", key, f"port {port} on {host} is in use, as it should be while the node runs")
        return Line("FAIL", key, str(error).replace("listen.", f"{key}."))
    return Line("ok", key, f"port {port} on {host} is free")
