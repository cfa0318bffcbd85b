"""The YAML file as admins save and type it."""

import re
from pathlib import Path
from typing import get_args

import pytest
from pydantic import BaseModel

from scolionode.config.fields import ConfigError
from scolionode.config.loading import load, load_vocabulary
from scolionode.config.schema import Config

CLEAN = """\
listen: {ae_title: SCOLIO, host: 127.0.0.1, port: 11112}
sources: [{ae_title: PACS}]
destinations: [{ae_title: PACS, host: 127.0.0.1, port: 4242}]
spool: spool
"""
BLOCKS = """\
---
# Röntgen, 2. Stock
listen:
    ae_title: 'SCOLIO '
    port: "11112"   # as in the PACS
sources:
- ae_title: PACS
destinations:
  - ae_title: PACS
    host: "127.0.0.1"
    port: '4242'
limits:
model:
"""
DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "node.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
        return load(tmp_path / "node.yaml")

    return read


def test_four_lines_are_a_whole_configuration(read, tmp_path):
    config = read(CLEAN)
    assert (config.listen.port, config.spool, config.runtime, config.model) == (11112, tmp_path / "spool", "auto", None)
    (destination,) = config.destinations_of(config.source("PACS", "192.0.2.1"))
    assert (destination.name, destination.port) == ("PACS", 4242)
    assert destination.results == ("sr", "capture", "gsps", "rejection-note")
    assert not (config.web or config.follow_up.enabled)


@pytest.mark.parametrize("text", [CLEAN, BLOCKS], ids=["flow", "blocks"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", "  \n\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_any_editor_gives_the_same_configuration(read, text, ending, encoding):
    assert read(text.replace("\n", ending).encode(encoding)) == read(CLEAN)


@pytest.mark.parametrize("title", ["0123", "1234", "1.10", "1e3", "1_000", "0x1F", "NO", "on", "NULL", "2024-01-01"])
def test_an_ae_title_stays_as_typed(read, title):
    config = read(
        CLEAN.replace("SCOLIO", title)
        .replace("{ae_title: PACS}", f"{{ae_title: X, send_to: {title}}}")
        .replace("PACS", title)
    )
    assert config.listen.ae_title == config.destinations[0].ae_title == title
    assert config.sources[0].send_to == (title,)


def test_values_are_read_as_meant(read, tmp_path):
    config = read(CLEAN.replace("4242", "0104, results: SR, refusals: No, tls: true") + "model: own/v2\nruntime: CPU\n")
    destination = config.destinations[0]
    assert (destination.port, destination.results, destination.refusals) == (104, ("sr",), False)
    assert destination.tls
    assert (config.model, config.runtime) == (tmp_path / "own/v2", "cpu")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("listen", "lisen", "lisen: unknown key; did you mean listen"),
        ("{ae_title: PACS}", "{AE_Title: PACS}", "sources[0].AE_Title: unknown key; did you mean ae_title"),
        ("port: 11112", "port:11112", "put a space after the colon"),
        ("11112", "111120", "listen.port: it must be less than or equal to 65535"),
        ("11112", "eleven", "listen.port: write a whole number"),
        ("SCOLIO", "SCOLIOSIS_NODE_NUMBER_1", "listen.ae_title: 'SCOLIOSIS_NODE_NUMBER_1' is no AE title"),
        ("SCOLIO", "\u201cSCOLIO\u201d", "is no AE title"),
        (", port: 4242", "", "destinations[0]: add port"),
        ("127.0.0.1, port: 4242", "'pacs:4242', port: 4242", "destinations[0].host: 'pacs:4242' is no host"),
        ("4242", "4242, results: [png]", "destinations[0].results[0]: it must be 'sr', 'capture'"),
        ("4242", "4242, url: 'http://pacs/dw'", "keep either url, or"),
        ("4242", "4242, tls: {ca: gone.crt}", "gone.crt does not exist"),
        ("sources: [{ae_title: PACS}]\n", "", "sources: this key is missing"),
        ("[{ae_title: PACS}]", "[]", "sources: this list is empty"),
        ("[{ae_title: PACS}]", "[PACS]", "sources[0]: write keys with values"),
        ("{ae_title: PACS}", "{ae_title: PACS, send_to: north}", "no destination is called 'north'; use one of: PACS"),
        ("{ae_title: PACS}", "{ae_title: PACS, send_to: []}", "send_to is empty"),
        ("{ae_title: PACS}", "{ae_title: PACS, addresses: }", "addresses is empty"),
        ("{ae_title: PACS}", "{ae_title: PACS, addresses: pacs.example}", "'pacs.example' is no IP address"),
        ("{ae_title: PACS}", "{ae_title: PACS}, {ae_title: PACS, trust_orientation: no}", "PACS is listed twice"),
        ("spool: spool", "spool: a\nspool: b", "line 5: the key spool is given twice"),
        ("spool: spool", "limits:\n\ttries: 2", "line 5: YAML does not allow a tab"),
        ("spool: spool", "pdf: {font: gone.ttf}", "gone.ttf does not exist"),
        ("spool: spool", "limits:\n  spool: a", "remove its indentation"),
        ("spool: spool", 'spool: "C:\\spool"', "use single quotes"),
        ("spool: spool", "retention: {days: 7 days}", "retention.days: write a number such as 1.5, with no unit"),
        ("spool: spool", "runtime: gpu", "runtime: it must be 'auto', 'tensorrt' or 'cpu'"),
        ("spool: spool", "selection: {skip_descriptions: '*dose*'}", "is no regular expression"),
        ("11112}", "11112", "check the indentation, brackets and quotes"),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_cure(read, tmp_path, old, new, message):
    with pytest.raises(ConfigError) as raised:
        read(CLEAN.replace(old, new))
    assert raised.value.message.startswith(f"{tmp_path / 'node.yaml'}: ")
    assert message in raised.value.message
    assert "\n" not in raised.value.message


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (BLOCKS.encode("cp1252"), "near line 2: this is not plain UTF-8 text"),
        (b"", "sources: this key is missing"),
        (b"just some words", "write keys with values"),
        (bytes(2**21), "too large"),
    ],
    ids=["cp1252", "empty", "prose", "huge"],
)
def test_another_kind_of_file_is_named_as_such(read, content, message):
    with pytest.raises(ConfigError, match=message):
        read(content)


def test_secrets_come_from_files_or_the_environment(read, tmp_path, monkeypatch):
    stow = CLEAN.replace("ae_title: PACS, host: 127.0.0.1, port: 4242", "url: 'https://pacs/dw/studies', token: SECRET")
    with pytest.raises(ConfigError, match="set the environment variable TEST_TOKEN"):
        read(stow.replace("SECRET", "{env: TEST_TOKEN}"))
    monkeypatch.setenv("TEST_TOKEN", "sesame")
    (tmp_path / "token").write_bytes("sesame\r\n".encode("utf-8-sig"))
    for secret in ("{env: TEST_TOKEN}", "{file: token}"):
        config = read(stow.replace("SECRET", secret))
        (destination,) = config.destinations
        assert (destination.token.get_secret_value(), destination.url) == ("sesame", "https://pacs/dw")
        assert "sesame" not in repr(config)


def test_two_sites_may_share_an_ae_title(read):
    config = read("""
sources:
  - {ae_title: PACS, addresses: 192.0.2.0/24, send_to: north}
  - {ae_title: PACS, addresses: [198.51.100.7], send_to: south}
destinations:
  - {name: north, ae_title: PACS, host: 192.0.2.1, port: 104}
  - {name: south, ae_title: PACS, host: 198.51.100.7, port: 104}
""")
    for address, name in (("192.0.2.9", "north"), ("::ffff:198.51.100.7", "south")):
        assert [each.name for each in config.destinations_of(config.source("PACS", address))] == [name]
    assert config.source("PACS", "203.0.113.1") is None


PEERS = "sources: [{ae_title: PACS}]\ndestinations: [{ae_title: PACS, host: 127.0.0.1, port: 104}]\n"


def test_no_break_spaces_count_as_plain_ones_but_inside_a_value(read):
    pasted = PEERS + "listen:\n  ae_title:  NODE \nselection:\n  skip_descriptions:\n  - 'one_two'\n"
    config = read(pasted.replace(" ", "\xa0").replace("one_two", "one\xa0two"))
    assert config == read(pasted.replace("one_two", "one\xa0two"))
    assert (config.listen.ae_title, config.selection.skip_descriptions) == ("NODE", ("one\xa0two",))


def test_studies_only_sets_the_times(read):
    assert read(PEERS).studies.quiet_seconds == 20
    assert read(PEERS + "studies:").studies.quiet_seconds == read(PEERS + "studies: {}").studies.quiet_seconds == 20


def keys_of(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for key, field in annotation.model_fields.items():
            yield key
            yield from keys_of(field.annotation)
    for argument in get_args(annotation):
        yield from keys_of(argument)


def test_the_manual_has_every_key():
    paths = re.findall(r"`([\w.]+)`", (DOCS / "configuration.md").read_text())
    named = {key for path in paths for key in path.split(".")}
    assert set(keys_of(Config)) - named == set()


def test_the_manuals_whole_examples_load(read):
    examples = re.findall(r"```yaml\n(listen.*?)```", (DOCS / "configuration.md").read_text(), re.DOTALL)
    assert len(examples) >= 2
    assert all(read(example).destinations for example in examples)


@pytest.mark.parametrize(
    ("words", "cure"),
    [("{corset: a}", "must be 'brace'"), ("{brace: '12'}", "no letters"), ("{brace: a*b}", "start or the end")],
)
def test_a_mistake_in_a_sites_words(read, words, cure):
    with pytest.raises(ConfigError, match=f"selection.words.*{cure}"):
        read(f"{PEERS}selection: {{words: {words}}}")


def test_the_commands_for_files_take_a_sites_words_from_any_file_that_has_them(tmp_path):
    (tmp_path / "words.yaml").write_text("selection: {words: {Brace: KRS}}\nweb: {needs: a secret}")
    assert load_vocabulary(tmp_path / "words.yaml").read("AP krs").says("brace")
