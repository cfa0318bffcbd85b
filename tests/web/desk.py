"""The real pages over a rig, which takes no networks and does its work only when a test says so."""

import html
import re
from contextlib import ExitStack

from scolionode.service.node import Node
from scolionode.web.servers import serving
from tests.service.drawn import film
from tests.web.sites import Client


class _NodeOfRig(Node):
    def __init__(self, rig):
        self.config, self.store, self.settings = rig.config, rig.store, rig.workers.setup.report
        self.metrics, self.port = rig.workers.journal.metrics, rig.config.listen.port
        self._workers, self._threads, self._stopping = rig.workers, [], False
        rig.loop.problem = None


class Desk:
    """An admin who is signed in."""

    def __init__(self, rig):
        self.rig, self._resources = rig, ExitStack()
        self.url = f"http://127.0.0.1:{rig.config.web.port}"
        self._open()

    def restart(self, **keys):
        self.close()
        self.rig.restart(**keys)
        self._open()

    def close(self):
        self._resources.close()

    def read(self, path, **query):
        """The words of a page."""
        answer = self.admin.get(path, params=query)
        assert answer.ok
        return words(answer)

    def press(self, path, **query):
        return words(self.admin.press(path, params=query))

    def listed(self, path="/worklist", **query):
        """The numbers of a page's studies or jobs."""
        return [int(each) for each in re.findall(r'id="(?:study|job)-(\d+)"', self.admin.get(path, params=query).text)]

    def _open(self):
        self._resources.enter_context(serving(_NodeOfRig(self.rig)))
        self.admin = self._resources.enter_context(Client(self.url))
        assert self.admin.sign_in().ok


def words(answer):
    return " ".join(
        html.unescape(re.sub(r"<[^>]*>", "", re.sub(r"</t[dh]>|</li>|<small[^>]*>", " ", answer.text))).split()
    )


def visit(year, angle=24, **attributes):
    """A film of the one patient's study of that year."""
    study = attributes.pop("study", str(year))
    return film(angle, study=study, **{"StudyDate": f"{year}0301", "AccessionNumber": f"TEST-{year}"} | attributes)
