"""Checks of who may send films, manage the node and sign reports."""

from collections.abc import Iterator

from scolionode.config.schema import Config
from scolionode.config.web import WebSettings, is_loopback
from scolionode.setup.check_line import Line


def check_access(config: Config) -> Iterator[Line]:
    listen = config.listen
    if not is_loopback(listen.host) and not (listen.tls and listen.tls.ca):
        for source in config.sources:
            if not source.addresses:
                text = f"any machine that calls itself {source.ae_title} may send films"
                yield Line("warn", "sources", f"{text}; list its addresses under addresses")
    if config.web:
        yield from _people(config.web)


def _people(web: WebSettings) -> Iterator[Line]:
    provided = {role for role, groups in web.single_sign_on.roles.items() if groups} if web.single_sign_on else set()
    if "admin" not in provided | {user.role for user in web.users}:
        yield Line("warn", "web", "nobody is an admin, so nobody can retry or upload; give a user role: admin")
    # An admin who only runs the node needs no name, as long as somebody else can sign.
    can_sign = provided - {"viewer"} or any(user.full_name for user in web.users if user.role != "viewer")
    for user in web.users:
        if not user.full_name and (user.role == "reviewer" or (user.role == "admin" and not can_sign)):
            yield Line("warn", "web", f"{user.name} cannot sign reports; add the person's name as full_name")
