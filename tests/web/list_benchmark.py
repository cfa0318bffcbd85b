"""Times the lists of a real node with few studies and with many: `python -m tests.web.list_benchmark [STUDIES]`.

The target is a worklist that takes at most twice as long with 100,000 studies as with 1,000. All of them wait for
review, which is the worst case. The two nodes take turns, so that other load on the machine slows both alike.
"""

import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from sqlalchemy import text

from tests.films import dx
from tests.nodes import archive, finished, running_node
from tests.store.many import multiply
from tests.web.sites import Client, pixels, web

FEW, REPEATS = 1000, 21
PAGES = {
    "Worklist": "/worklist",
    "The next study": "/studies/500/following",
    "All studies": "/worklist?all",
    "A search with one match": "/worklist?search=only+match",
    "A search that matches all": "/worklist?search=phantom",
    "Status": "/",
    "Status, a search with one match": "/?search=only+match",
    "Status, the measured films": "/?state=measured",
    "Metrics": "/metrics",
}


def serve(stack, count):
    """A signed-in client of a node with that many studies."""
    folder, pacs = Path(stack.enter_context(tempfile.TemporaryDirectory())), stack.enter_context(archive())
    node = stack.enter_context(running_node(folder, pacs.port, web=web()))
    finished(node, dx(pixels()))
    finished(node, dx(pixels(), PatientName="TEST^ONLY^MATCH", PatientID="TEST-ONLY"))
    node.wait_idle()
    multiply(node.store, count)
    with node.store.writing() as db:
        db.execute(text("UPDATE studies SET rank = id % 97, reason = 'Has a caution' WHERE id % 5 = 0"))
    node.store.database.erase_deleted()  # So that the rows are read from the database, and not from its log.
    client = stack.enter_context(Client(f"http://127.0.0.1:{node.config.web.port}"))
    client.sign_in().raise_for_status()
    return client


def milliseconds(client, path):
    started = time.perf_counter()
    client.get(path).raise_for_status()
    return 1000 * (time.perf_counter() - started)


def main(many=100_000):
    with ExitStack() as stack:
        clients = [serve(stack, count) for count in (FEW, many)]
        print(f"Medians of {REPEATS} requests, with {FEW:,} and {many:,} studies")
        for name, path in PAGES.items():
            few, more = np.median([[milliseconds(each, path) for each in clients] for _ in range(REPEATS)], axis=0)
            print(f"{name:32} {few:5.0f} ms {more:5.0f} ms  {more / few:.2f} times")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
