"""A PACS that can be made to misbehave in ways that Orthanc cannot."""

import threading
from contextlib import contextmanager
from dataclasses import dataclass, field

from pydicom import Dataset
from pydicom.uid import DigitalXRayImageStorageForPresentation
from pynetdicom import AE, evt
from pynetdicom.sop_class import (
    StudyRootQueryRetrieveInformationModelFind,
    StudyRootQueryRetrieveInformationModelGet,
)

from scolio.image.own_results import REPORT_CLASSES

_UNIQUE = {"STUDY": "StudyInstanceUID", "SERIES": "SeriesInstanceUID", "IMAGE": "SOPInstanceUID"}


@dataclass
class CarelessPacs:
    """It matches on UIDs alone, so a query for one patient returns everybody. It offers C-FIND and C-GET."""

    instances: list
    port: int = 0
    index: dict = field(default_factory=dict)
    """What its answers say, whatever the instances hold."""
    lost: set = field(default_factory=set)
    """Studies that it lists, and cannot send."""
    stalls: object = None
    """A function of a query: where it is true, no answer ever comes."""
    most: int | None = None
    """How many matches it gives at most."""
    cut_status: int = 0
    """What it says when it has more."""
    by_time: bool = False
    """It matches a range of Study Time too."""
    queries: list = field(default_factory=list)
    closing: threading.Event = field(default_factory=threading.Event)

    def _matching(self, query):
        uids = {keyword: query.get(keyword) for keyword in _UNIQUE.values() if query.get(keyword)}
        found = [each for each in self.instances if all(each.get(key) == uid for key, uid in uids.items())]
        if self.by_time and query.get("StudyTime"):
            first, last = query.StudyTime.split("-")
            return [each for each in found if first <= each.StudyTime <= last]
        return found

    def _find(self, event):
        query = event.identifier
        self.queries.append(query)
        if self.stalls and self.stalls(query):
            self.closing.wait()
        found = [*{each.get(_UNIQUE[query.QueryRetrieveLevel]): each for each in self._matching(query)}.values()]
        for instance in found[: self.most]:
            match = Dataset()
            match.update({key: self.index.get(key, instance.get(key)) for key in query.dir()})
            match.SpecificCharacterSet = "ISO_IR 192"
            yield 0xFF00, match
        if self.cut_status and found[self.most :]:
            status = Dataset()
            status.Status, status.ErrorComment = self.cut_status, "Ask again later"
            yield status, None

    def _get(self, event):
        instances = self._matching(event.identifier)
        yield len(instances)
        for instance in instances:
            yield (0xC000, None) if instance.StudyInstanceUID in self.lost else (0xFF00, instance)


@contextmanager
def careless_pacs(instances, **faults):
    entity, pacs = AE("PACS"), CarelessPacs(instances, **faults)
    entity.add_supported_context(StudyRootQueryRetrieveInformationModelFind)
    entity.add_supported_context(StudyRootQueryRetrieveInformationModelGet)
    for sop_class in (*REPORT_CLASSES, DigitalXRayImageStorageForPresentation):
        entity.add_supported_context(sop_class, scu_role=True, scp_role=True)
    handlers = [(evt.EVT_C_FIND, pacs._find), (evt.EVT_C_GET, pacs._get)]
    pacs.port = entity.start_server(("127.0.0.1", 0), block=False, evt_handlers=handlers).server_address[1]
    try:
        yield pacs
    finally:
        pacs.closing.set()
        entity.shutdown()
