import pytest
from click.testing import CliRunner

from scolionode.cli import main
from scolionode.config.fields import ConfigError
from scolionode.config.loading import load
from scolionode.config.web import SingleSignOn
from scolionode.web.passwords import Passwords

MINIMAL = """
listen: {ae_title: SCOLIO, host: 127.0.0.1, port: 11112}
sources: [{ae_title: PACS}]
destinations: [{ae_title: PACS, host: 127.0.0.1, port: 4242}]
spool: spool
"""
USER = "{name: admin, password: long-enough}"


def loaded(folder, text):
    (folder / "node.yaml").write_text(MINIMAL + text)
    return load(folder / "node.yaml")


def test_the_minimal_file_opens_no_http_port(tmp_path):
    config = loaded(tmp_path, "")
    assert (config.web, config.monitoring) == (None, None)


def test_both_ports_are_on_loopback_unless_told(tmp_path):
    config = loaded(tmp_path, f"web: {{users: [{USER}]}}\nmonitoring: {{}}")
    assert config.web.host == config.monitoring.host == "127.0.0.1"


def test_a_password_file_as_notepad_saves_it(tmp_path):
    (tmp_path / "password").write_bytes("\ufeffpässword\r\n".encode())
    (user,) = loaded(tmp_path, "web: {users: [{name: admin, password: {file: password}}]}").web.users
    assert user.password.get_secret_value() == "pässword"


@pytest.mark.parametrize(
    ("web", "cure"),
    [
        ("{port: 8080}", "needs a login; add users"),
        (f"{{host: 0.0.0.0, users: [{USER}]}}", "needs TLS; add tls"),
        (f"{{host: '::', users: [{USER}]}}", "needs TLS; add tls"),
        (f"{{host: localhost.example.org, users: [{USER}]}}", "needs TLS; add tls"),
        (f"{{users: [{USER}, {USER}]}}", "same name"),
        ("{users: [{name: admin, password: tiny}]}", "8 characters"),
        ("{users: [{name: admin, password_hash: long-enough}]}", "no hash"),
        ("{users: [{name: admin}]}", "either password_hash"),
        ("{single_sign_on: {issuer: 'http://a.test', client_id: a, client_secret: b, roles: {admin: c}}}", "https"),
    ],
)
def test_an_unsafe_page_does_not_start(tmp_path, web, cure):
    with pytest.raises(ConfigError, match=f"node.yaml.*web.*{cure}") as caught:
        loaded(tmp_path, f"web: {web}")
    assert "tiny" not in caught.value.message
    assert "long-enough" not in caught.value.message


def test_a_user_with_no_role_is_a_viewer_and_a_printed_hash_signs_in(tmp_path, store):
    hashed = CliRunner().invoke(main, ["hash-password"], input="pässword\npässword\n").stdout.split()[-1]
    web = loaded(tmp_path, f"web:\n  users:\n  - {USER}\n  - {{name: b, role: Admin, password_hash: {hashed}}}").web
    assert [user.role for user in web.users] == ["viewer", "admin"]
    assert Passwords(web.users, store).check("b", "pässword", "here") == web.users[1]
    assert Passwords(web.users, store).check("b", hashed, "here") is None


@pytest.mark.parametrize(
    ("group", "role"),
    [
        ("/radiologists", "reviewer"),
        ("it/pacs", "admin"),
        ("/it/pacs", "admin"),
        ("0760b6cf-170e-4a14-91b3-4b78e0739963", "viewer"),
        ("/guests/radiologists", None),
        ("/radiologists/students", None),
        ("Radiologists", None),
    ],
)
def test_a_group_may_be_a_path_or_an_object_id(group, role):
    roles = {"admin": "/it/pacs", "reviewer": "radiologists", "viewer": "0760B6CF-170E-4A14-91B3-4B78E0739963"}
    settings = SingleSignOn(issuer="https://login.test", client_id="node", client_secret="secret", roles=roles)
    assert settings.role_of([group]) == role
