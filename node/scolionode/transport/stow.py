"""Results by DICOMweb STOW-RS."""

import math
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import requests
from dicomweb_client import DICOMwebClient
from pydicom import Dataset, dcmread
from requests.adapters import HTTPAdapter

from scolio.image.values import items, text
from scolionode.config.fields import ConfigError
from scolionode.config.peers import Destination
from scolionode.config.tls import ClientTls
from scolionode.transport.conversion import store_converted
from scolionode.transport.peers import Answer, PeerError, Unreachable, answer_to, cause_of, is_duplicate, one_line

_ABOUT_THE_OBJECT = (400, 409, 413, 415, 422)
_ABOUT_THE_SERVICE = (401, 404, 405, 429, 502, 503)
_CURES = {401: "check the login", 403: "check the login's rights", 404: "check the url", 405: "check the url"}


@contextmanager
def stowing(destination: Destination) -> Iterator["Stower"]:
    with requests.Session() as session:
        yield Stower(session, destination)


class Stower:
    def __init__(self, session: requests.Session, destination: Destination) -> None:
        self._session, self._destination = session, destination
        self._last: requests.Response | None = None
        session.trust_env = False  # A proxy is not a configured peer.
        session.headers["Accept"] = "application/dicom+json"
        if destination.token:
            session.headers["Authorization"] = f"Bearer {destination.token.get_secret_value()}"
        if destination.password:
            session.auth = (destination.username.encode(), destination.password.get_secret_value().encode())  # type: ignore[assignment]
        if destination.url.lower().startswith("https:"):
            session.mount("https://", _Verified(destination.tls or ClientTls()))
        # Not in chunks, which some archives cannot take.
        self._client = DICOMwebClient(
            destination.url, session, callback=self._note, chunk_size=2**31, timeout=destination.timeout_seconds
        )
        self._client.host = urlsplit(destination.url).netloc  # Its Host header would lack the port.
        self._client.set_http_retry_params(retry=False)

    def echo(self) -> None:
        """Searches for a study that does not exist. A service that only stores has no search, which is no fault."""
        with _explained():
            response = self._session.get(
                f"{self._destination.url}/studies?StudyInstanceUID=2.25.0", timeout=self._destination.timeout_seconds
            )
        if not response.ok and response.status_code not in (405, 501):
            raise PeerError(_describe(response), _own_words(response))

    def store(self, path: Path) -> Answer:
        return store_converted(path, self._destination.character_set, self._send)

    def _send(self, result: Path | Dataset) -> Answer:
        dataset, self._last, parsed = dcmread(result) if isinstance(result, Path) else result, None, Dataset()
        with _explained():
            try:
                parsed = self._client.store_instances([dataset])
            except Exception as error:  # The client raises errors of every type on an answer that it does not expect.
                broke_off = isinstance(error, PeerError | requests.RequestException)
                if self._last is None or (broke_off and not isinstance(error, requests.HTTPError | ValueError)):
                    raise
        assert self._last is not None
        return _meaning(self._last, parsed, dataset)

    def _note(self, response: requests.Response, **_: Any) -> None:
        self._last = response
        if 300 <= response.status_code < 400:
            raise Unreachable("it redirects to another address; set url to that one")
        if response.ok and "html" in response.headers.get("Content-Type", ""):
            raise Unreachable("it answered with a web page, not as a DICOMweb service; check the url and the login")


class _Verified(HTTPAdapter):
    """Trusts what the configuration says, and not the authorities that come with requests."""

    def __init__(self, tls: ClientTls) -> None:
        try:
            self._options = {"ssl_context": tls.context(), "server_hostname": tls.server_name}
        except ConfigError as error:
            raise PeerError(error.message) from None
        super().__init__()

    def init_poolmanager(self, *args: Any, **options: Any) -> None:
        options.update(self._options, cert_reqs=ssl.CERT_REQUIRED)
        super().init_poolmanager(*args, **options)

    def cert_verify(self, *_: Any, **__: Any) -> None:
        pass


def _meaning(response: requests.Response, parsed: Dataset, sent: Dataset) -> Answer:
    """By PS3.18 section 10.5.3. `parsed` is the client's reading of the body, which covers XML."""
    words, bodies = _own_words(response), [parsed, *_json_bodies(response)]
    if response.status_code in _ABOUT_THE_SERVICE:
        raise Unreachable(_describe(response), words)
    for body in bodies:
        for failure in (*items(body, "FailedSOPSequence"), *items(body, "OtherFailuresSequence")):
            reason, words = failure.get("FailureReason"), one_line(words, text(failure, "ErrorComment"))
            if not isinstance(reason, int):
                return Answer("it reported a failure, and gave no reason", 4, words)
            answer = answer_to(reason, sent.SOPClassUID, words)
            if answer.error or is_duplicate(reason, sent.SOPClassUID):
                return answer
            # What would be a warning after a C-STORE means here that nothing was stored.
            return Answer(f"it reported failure 0x{reason:04X}", 1, words)
    if not response.ok:
        return Answer(_describe(response), 1 if response.status_code in _ABOUT_THE_OBJECT else math.inf, words)
    stored = [item for body in bodies for item in items(body, "ReferencedSOPSequence")]
    if any(text(item, "ReferencedSOPInstanceUID") == sent.SOPInstanceUID for item in stored):
        return Answer()
    return Answer(f"{_describe(response)}, and did not list the result as stored", 4, words)


def _own_words(response: requests.Response) -> str:
    """The Warning header, and a body that is a message: plain text, or the JSON of dcm4chee or Orthanc."""
    words = [response.headers.get("Warning", "")]
    if response.headers.get("Content-Type", "").startswith("text/plain") and not response.ok:
        words.append(response.text)
    with suppress(AttributeError, ValueError):
        words += [str(response.json().get(key) or "") for key in ("errorMessage", "Message", "Details")]
    return one_line(*words)


def _json_bodies(response: requests.Response) -> list[Dataset]:
    """The standard's body is one object. Some servers put it in an array, or give it no media type."""
    try:
        body = response.json()
        return [Dataset.from_json(each) for each in (body if isinstance(body, list) else [body])]
    except (AttributeError, LookupError, TypeError, ValueError):
        return []


def _describe(response: requests.Response) -> str:
    cure = _CURES.get(response.status_code)
    return f"it answered with HTTP status {response.status_code}" + (f"; {cure}" if cure else "")


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except requests.RequestException as error:
        # The system's own error lies under several of the library's, whose texts can quote a header and its secret.
        cause: BaseException | None = error
        while cause and (isinstance(cause, requests.RequestException) or not isinstance(cause, OSError)):
            cause = cause.__cause__ or cause.__context__
        midway = isinstance(error, requests.ReadTimeout) or isinstance(cause, ConnectionResetError | BrokenPipeError)
        kind = PeerError if midway else Unreachable
        why = cause_of(cause) if isinstance(cause, OSError) else f"the request failed ({type(error).__name__})"
        raise kind(why) from None
