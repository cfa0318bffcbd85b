"""The whole configuration."""

from collections import Counter
from pathlib import Path
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from scolio.image.limits import MAX_BYTES, MAX_PIXELS
from scolionode.config.fields import AETitle, AnyCase, FilePath, Host, Listed, Port, Section
from scolionode.config.follow_up import FollowUpSettings
from scolionode.config.monitoring import LogSettings, MonitoringSettings, SyslogSettings
from scolionode.config.peers import Destination, Source
from scolionode.config.selection import Selection
from scolionode.config.store import StoreSettings
from scolionode.config.tls import ServerTls
from scolionode.config.web import WebSettings

MEGABYTE = 2**20
_REVIEW_DAYS = 30


class Listen(Section):
    ae_title: AETitle = "SCOLIO"
    host: Host = "127.0.0.1"
    port: Port = 11112
    tls: ServerTls | None = None


class Limits(Section):
    instance_megabytes: float = Field(default=MAX_BYTES // MEGABYTE, gt=0, le=MAX_BYTES // MEGABYTE)
    megapixels: float = Field(default=MAX_PIXELS // 10**6, gt=0, le=MAX_PIXELS // 10**6)
    associations: int = Field(default=32, ge=1, le=256)
    idle_seconds: float = Field(default=120, gt=0, le=86400)
    free_megabytes: float = Field(default=500, ge=0)
    """Films are refused that would leave less than this on the spool's disk."""
    measure_seconds: float = Field(default=120, gt=0, le=86400)
    """After this long on one film, a worker counts as hung."""
    tries: int = Field(default=3, ge=1, le=100)
    """How often a film may crash or hang a worker before it is set aside."""
    drain_seconds: float = Field(default=20, ge=0, le=86400)


class Retention(Section):
    """Both times start when a study's last result has been delivered."""

    days: float = Field(default=7, ge=0, le=36500)
    """For the film and its results."""
    history_days: float | None = Field(default=None, ge=0, le=36500)
    """For a study's record, which never goes before its files. Without it, the record is kept."""
    review_days: float | None = Field(default=None, ge=0, le=36500)
    """For the films of a study that waits for review. See `Config.review_days`."""


class Gathering(Section):
    """How long a study waits for more films."""

    quiet_seconds: float = Field(default=20, ge=0, le=86400)
    """After its last film."""
    longest_seconds: float = Field(default=600, gt=0, le=86400)
    """After its first film that is not yet reported. It is never less than the quiet time."""


class PdfSettings(Section):
    font: FilePath | None = None

    @field_validator("font")
    @classmethod
    def _exists(cls, font: Path) -> Path:
        if not font.is_file():
            raise ValueError(f"the file {font} does not exist; correct its path")
        return font


class Config(StoreSettings):
    listen: Listen = Listen()
    sources: Listed[Source] = Field(min_length=1)
    destinations: Listed[Destination] = Field(min_length=1)
    model: FilePath | None = None
    runtime: AnyCase[Literal["auto", "tensorrt", "cpu"]] = "auto"
    workers: int = Field(default=1, ge=1, le=64)
    threads: int | None = Field(default=None, ge=1, le=1024)
    """For each worker."""
    studies: Gathering = Gathering()
    impression_template: FilePath | None = None
    pdf: PdfSettings = PdfSettings()
    selection: Selection = Selection()
    limits: Limits = Limits()
    retention: Retention = Retention()
    follow_up: FollowUpSettings = FollowUpSettings()
    web: WebSettings | None = None
    monitoring: MonitoringSettings | None = None
    logging: LogSettings = LogSettings()
    syslog: SyslogSettings | None = None

    @property
    def review_days(self) -> float:
        """A site shows that it reviews by having the page."""
        if self.retention.review_days is not None:
            return self.retention.review_days
        return _REVIEW_DAYS if self.web else 0

    def source(self, ae_title: str, address: str) -> Source | None:
        """The source that a caller counts as. One that is tied to addresses comes before one that is not."""
        matches = (source for source in self.sources if source.ae_title == ae_title and source.allows(address))
        return min(matches, key=lambda source: not source.addresses, default=None)

    def site(self, ae_title: str, address: str) -> str | None:
        """What keeps a caller's patients apart from another site's. None for a caller that is no source."""
        return source.site if (source := self.source(ae_title, address)) else None

    def destination(self, name: str) -> Destination | None:
        return next((destination for destination in self.destinations if destination.name == name), None)

    def destinations_of(self, source: Source) -> tuple[Destination, ...]:
        return tuple(each for each in self.destinations if not source.send_to or each.name in source.send_to)

    @field_validator("destinations")
    @classmethod
    def _name_destinations(cls, destinations: tuple[Destination, ...]) -> tuple[Destination, ...]:
        # The short name leaves out the address, so that correcting a wrong port keeps the queue.
        short = [each.name or each.ae_title or str(urlsplit(each.url).hostname) for each in destinations]
        names = [
            each.name or (name if short.count(name) == 1 else each.address)
            for each, name in zip(destinations, short, strict=True)
        ]
        if doubled := [name for name, count in Counter(names).items() if count > 1]:
            raise ValueError(f"two are called {doubled[0]!r}; give each its own name")
        return tuple(each.model_copy(update={"name": name}) for each, name in zip(destinations, names, strict=True))

    @model_validator(mode="after")
    def _routes_are_clear(self) -> Self:
        names = [destination.name for destination in self.destinations]
        for index, source in enumerate(self.sources):
            _check_names(f"sources[{index}].send_to", source.send_to, "destination", names)
            if any(source != other and source.overlaps(other) for other in self.sources[:index]):
                raise ValueError(
                    f"sources[{index}]: {source.ae_title} is listed twice; merge them, or give each its own addresses"
                )
        searchable = [each.name for each in self.destinations if each.protocol == "dicom"]
        _check_names("follow_up.search", self.follow_up.search or (), "DICOM destination", searchable)
        return self


def _check_names(key: str, wanted: tuple[str, ...], what: str, names: list[str]) -> None:
    for name in wanted:
        if name not in names:
            raise ValueError(f"{key}: no {what} is called {name!r}; use one of: {', '.join(names)}")
