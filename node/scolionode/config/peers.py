"""Who sends films to the node, and where their results go."""

from ipaddress import IPv6Address, ip_address, ip_network
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from scolionode.config.character_sets import CHARACTER_SETS, UTF_8, character_set_named
from scolionode.config.fields import AETitle, AnyCase, Host, Listed, Secret, Section
from scolionode.config.result_kinds import KINDS, Kind
from scolionode.config.tls import OptionalClientTls


def _network(text: str) -> str:
    try:
        return str(ip_network(text, strict=False))
    except ValueError:
        raise ValueError(f"{text!r} is no IP address; write one such as 10.0.0.5, or a range, 10.0.0.0/24") from None


def _url(text: str) -> str:
    parts = urlsplit(text)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or parts.query:
        raise ValueError("write the DICOMweb root, such as https://pacs.example/dicom-web")
    if parts.username:
        raise ValueError("move the login out of the URL, to username and password")
    return text.rstrip("/").removesuffix("/studies")


class Source(Section):
    never_blank = ("addresses", "send_to")

    ae_title: AETitle
    addresses: Listed[Annotated[str, AfterValidator(_network)]] = ()
    """Empty allows any."""
    send_to: Listed[str] = ()
    """Names of destinations. Empty means all."""
    trust_orientation: bool = True

    @property
    def site(self) -> str:
        return "\n".join(sorted(self.send_to))

    def allows(self, address: str) -> bool:
        if not self.addresses:
            return True
        peer = ip_address(address)
        if isinstance(peer, IPv6Address):
            peer = peer.ipv4_mapped or peer
        return any(peer in ip_network(network) for network in self.addresses)

    def overlaps(self, other: "Source") -> bool:
        """Whether some caller would match both equally well."""
        mine, theirs = ([ip_network(network) for network in source.addresses] for source in (self, other))
        return self.ae_title == other.ae_title and (
            mine == theirs or any(a.version == b.version and a.overlaps(b) for a in mine for b in theirs)
        )


def _hl7_name(name: str) -> str:
    if not name.isprintable() or set(name) & set("|~\\&"):
        raise ValueError("remove |, ~, \\, & and line breaks, which HL7 takes for delimiters")
    return name


class Destination(Section):
    """A DICOM peer; with `url` a STOW-RS service; with `protocol: hl7` a reporting system that speaks MLLP."""

    name: str = ""
    """The key of its queue. `Config` fills in a missing one."""
    protocol: AnyCase[Literal["dicom", "stow", "hl7"]] = "dicom"
    """A `url` implies `stow`."""
    ae_title: AETitle = ""
    host: Host = ""
    port: Annotated[int, Field(ge=1, le=65535)] = 0
    url: Annotated[str, AfterValidator(_url)] = ""
    username: str = ""
    password: Secret | None = None
    token: Secret | None = None
    tls: OptionalClientTls = None
    application: Annotated[str, AfterValidator(_hl7_name)] = ""
    facility: Annotated[str, AfterValidator(_hl7_name)] = ""
    """With `application`, the receiver that an HL7 message names."""
    results: Listed[AnyCase[Literal[Kind, "hl7"]]] = Field(default=(*KINDS, "rejection-note"), min_length=1)
    """An HL7 destination gets `hl7` alone, and no other does."""
    refusals: bool = True
    """Whether it gets the results that say why a film was not measured."""
    reviewed_only: bool = False
    """Whether it gets nothing until a person has reviewed the study."""
    character_set: Annotated[str, AfterValidator(character_set_named)] = UTF_8
    timeout_seconds: float = Field(default=30, gt=0, le=3600)

    @property
    def address(self) -> str:
        if self.protocol == "hl7":
            return f"{self.host}:{self.port}"
        return self.url or f"{self.ae_title}@{self.host}:{self.port}"

    @model_validator(mode="before")
    @classmethod
    def _imply_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        implied: dict[str, Any] = {"protocol": "stow"} if data.get("url") else {}
        if str(data.get("protocol")).lower() == "hl7":
            implied = {"name": "hl7", "results": ("hl7",)}
        return data | {key: value for key, value in implied.items() if data.get(key) is None}

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        needed = {"dicom": ("ae_title", "host", "port"), "stow": ("url",), "hl7": ("host", "port")}[self.protocol]
        if any(getattr(self, key) for key in ("ae_title", "host", "port", "url") if key not in needed):
            raise ValueError(
                "an HL7 destination has a host and a port; remove ae_title and url"
                if self.protocol == "hl7"
                else "keep either url, or ae_title, host and port"
            )
        if missing := [key for key in needed if not getattr(self, key)]:
            forms = "ae_title, host and port, or a url, or protocol: hl7 with host and port"
            raise ValueError(f"add {' and '.join(missing)}; a destination has {forms}")
        if {kind == "hl7" for kind in self.results} != {self.protocol == "hl7"}:
            raise ValueError("the result hl7 goes with protocol: hl7, and no other result does; correct results")
        if (self.application or self.facility) and self.protocol != "hl7":
            raise ValueError("application and facility are for a destination with protocol: hl7; remove them")
        if self.protocol == "hl7" and not CHARACTER_SETS[self.character_set].hl7:
            raise ValueError(f"HL7 messages cannot be written in {self.character_set}; remove character_set")
        if not self.url:
            if self.username or self.password or self.token:
                raise ValueError("username, password and token are for a destination with a url; remove them")
        elif self.tls and not self.url.lower().startswith("https:"):
            raise ValueError("tls needs a url that starts with https")
        elif bool(self.username) != bool(self.password) or (self.username and self.token):
            raise ValueError("give both username and password, or a token alone")
        return self
