"""A real node with its status page, and a film in each state."""

import re
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

import numpy as np
import requests
from werkzeug.security import generate_password_hash

from scolio.synthetic.phantom import draw_phantom
from scolionode.service.node import Node
from scolionode.store import audit, sending
from tests.films import dx
from tests.nodes import Archive, archive, destination, finished, running_node
from tests.servers import free_port, wait_for

PASSWORD = "not a real pässword"
MARKUP = '"><img src=x onerror=alert(1)><script>alert(2)</script>{{7*7}}'
AWAY = "Away / <b>&"
"""The name of the destination that is down."""


@cache
def pixels():
    return draw_phantom(rows=900).pixels


def web(**keys):
    users = [
        {"name": "admin", "full_name": "Test Admin", "role": "admin", "password": PASSWORD},
        {"name": "reviewer", "full_name": "Test Reviewer", "role": "reviewer", "password": PASSWORD},
        {"name": "viewer", "role": "viewer", "password_hash": generate_password_hash(PASSWORD, "scrypt:1024:8:1")},
    ]
    return {"port": free_port(), "users": users} | keys


class Client(requests.Session):
    def __init__(self, url):
        super().__init__()
        self.url, self.trust_env = url, False

    def request(self, method, url, **options):
        return super().request(method, self.url + url, timeout=240, **options)

    def sign_in(self, path="/login", password=PASSWORD, user="admin", **options):
        return self.post(path, {"user": user, "password": password}, **options)

    def token(self):
        return re.search(r'name="token" value="(.+?)"', self.get("/quality").text)[1]

    def press(self, path, **options):
        """Posts as one of the page's own forms."""
        return self.post(path, {"token": self.token()}, **options)


@dataclass(frozen=True)
class Site:
    node: Node
    pacs: Archive
    jobs: dict
    """By state."""

    @property
    def url(self):
        return f"http://127.0.0.1:{self.node.config.web.port}"

    def audited(self, event):
        with self.node.store.reading() as db:
            return audit.entries(db, event, since=0, limit=10_000)


@contextmanager
def running_site(folder):
    cut = dx(pixels(), AccessionNumber="TEST-F4", PatientName="TEST^CUT")
    cut.PixelData = cut.PixelData[:1000]
    films = {
        "measured": dx(pixels(), SeriesDescription=MARKUP, PatientName="TEST^<i>PHANTOM</i>", StationName='ROOM "2"'),
        "skipped": dx(pixels(), AccessionNumber="TEST-S2", BodyPartExamined="CHEST", SeriesDescription="TEST^PHANTOM"),
        "refused": dx(np.zeros((300, 100), np.uint8), AccessionNumber="TEST-R3"),
        "failed": cut,
    }
    with archive() as pacs:
        away = destination(free_port(), name=AWAY, ae_title="AWAY", results=["sr"], refusals=False)
        sections = {"web": web(), "monitoring": {"port": free_port()}, "limits": {"instance_megabytes": 4}}
        with running_node(folder, destinations=[destination(pacs.port), away], **sections) as node:
            jobs = {state: finished(node, film) for state, film in films.items()}
            assert [job.state for job in jobs.values()] == list(films)
            wait_for(lambda: not (now := sending.backlogs(node.store))["PACS"].pending and now[AWAY].last_error)
            yield Site(node, pacs, jobs)
