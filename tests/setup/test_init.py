"""`scolionode init`."""

import socket
from pathlib import Path

import pytest
from click.testing import CliRunner

from scolionode.cli import main
from scolionode.config.loading import load


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    look_up = socket.getaddrinfo

    def without_dns(host, *arguments, **options):
        hosts = {"pacs.example": ["192.0.2.7", "192.0.2.8"]}.get(host, [host])
        return [found for each in hosts for found in look_up(each, *arguments, flags=socket.AI_NUMERICHOST, **options)]

    monkeypatch.setattr(socket, "getaddrinfo", without_dns)


def init(*arguments):
    return CliRunner().invoke(main, ["init", *arguments], catch_exceptions=False)


def test_the_file_is_short_valid_and_holds_no_secret(tmp_path):
    result = init()
    config, text = load(Path("node.yaml")), Path("node.yaml").read_text()
    assert (result.exit_code, config.listen.host, config.spool) == (0, "127.0.0.1", tmp_path / "spool")
    assert config.destinations[0].address == "PACS@127.0.0.1:4242"
    assert len(text.splitlines()) < 50
    assert (config.studies.quiet_seconds, config.follow_up.measure_earlier) == (20, True)
    password = config.web.users[0].password.get_secret_value()
    assert len(password) >= 20 and password not in text + result.output
    assert Path("admin-password").stat().st_mode & 0o077 == 0


def test_the_commented_out_lines_work_once_uncommented():
    init()
    text = Path("node.yaml").read_text()
    Path("node.yaml").write_text(
        text.replace("# addresses", "addresses").replace("# results", "results").replace("# full", "full")
    )
    assert load(Path("node.yaml")).sources[0].addresses == ("10.0.0.5/32",)


@pytest.mark.parametrize("title", ["0123", "NO", "null", "A #1", "[X]: {y}", 'IT\'S "A"'])
def test_every_option_reads_back_as_it_was_typed(tmp_path, title):
    options = {"ae-title": title, "port": 104, "pacs-ae-title": title, "pacs-host": "pacs.example", "pacs-port": 105}
    init("--config=etc/site.yaml", "--spool=Röntgen #2", *(f"--{key}={value}" for key, value in options.items()))
    config = load(Path("etc/site.yaml"))
    assert (config.listen.ae_title, config.listen.port, config.sources[0].ae_title) == (title, 104, title)
    assert config.destinations[0].address == f"{title}@pacs.example:105"
    assert config.spool == tmp_path / "etc" / "Röntgen #2"
    assert config.listen.host == "0.0.0.0", "a PACS on another machine must reach the node"


@pytest.mark.parametrize(
    ("arguments", "host", "admitted"),
    [
        ("--pacs-host 192.0.2.7", "0.0.0.0", ["192.0.2.7"]),
        ("--pacs-host pacs.example", "0.0.0.0", ["192.0.2.7", "192.0.2.8"]),
        ("--pacs-host 2001:db8::7", "::", ["2001:db8::7"]),
        ("--pacs-host pacs.example --pacs-address 192.0.2.8/31", "0.0.0.0", ["192.0.2.8", "192.0.2.9"]),
        ("--pacs-host unknown.example", "0.0.0.0", []),
    ],
)
def test_only_the_pacs_may_send(arguments, host, admitted):
    result = init(*arguments.split())
    config, callers = load(Path("node.yaml")), ["192.0.2.7", "192.0.2.8", "192.0.2.9", "2001:db8::7", "2001:db8::8"]
    assert (config.listen.host, [each for each in callers if config.source("PACS", each)]) == (host, admitted)
    assert ("could not be looked up" in result.output) == (not admitted)


@pytest.mark.parametrize("name", ["", 'Dr. Tést "T" #1'])
def test_the_first_login_is_an_admin_and_has_a_name_only_when_given_one(name):
    init("--full-name", name)
    (user,) = load(Path("node.yaml")).web.users
    assert (user.role, user.full_name) == ("admin", name)


def test_nothing_is_overwritten():
    init("--port", "2000")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    again = init()
    assert (again.exit_code, "node.yaml exists" in again.output) == (1, True)
    assert init("--config", "second.yaml").exit_code == 0
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.parametrize(
    ("option", "value", "words"),
    [
        ("--ae-title", "A_TITLE_THAT_IS_TOO_LONG", "1 to 16 ASCII characters"),
        ("--pacs-ae-title", "", "is no AE title"),
        ("--pacs-host", "pacs.example:104", "is no host"),
        ("--pacs-address", "pacs.example", "is no IP address"),
        ("--pacs-port", "70000", "not in the range"),
    ],
)
def test_a_wrong_option_writes_nothing(option, value, words):
    result = init(option, value)
    assert (result.exit_code, words in result.output, list(Path().iterdir())) == (2, True, [])
