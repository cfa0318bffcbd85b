"""Films a minute: one node on SQLite and on PostgreSQL, and then one node against four.

    python -m tests.service.throughput

The first pair are real nodes with the shipped model. In the second, a fixed wait stands in for the networks, so that
one machine can hold four nodes.
"""

import json
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

from tests import isolation

if __name__ == "__main__":
    isolation.enter()

import click

from scolionode.config.schema import Config
from scolionode.store import jobs, publishing
from scolionode.store.opening import open_store
from tests.films import dx
from tests.needs import program
from tests.nodes import archive, serve, settings
from tests.servers import wait_for
from tests.service import drawn
from tests.service.parts import saved
from tests.service.quick_node import QuickNode
from tests.stores import postgresql


def films_a_minute(folder, count, nodes=1, database=None, wait=None):
    """Each film is a study of its own patient, and all are sent at once."""
    folder.mkdir()
    shared, log = database.settings(folder) if database else {}, folder / "node.log"
    paths = [
        saved((dx if wait is None else drawn.film)(PatientID=f"TEST-{n}"), folder / f"{n}.dcm") for n in range(count)
    ]
    with ExitStack() as stack:
        pacs = stack.enter_context(archive(status=lambda result: result.clear() or 0))
        each = [settings(folder / str(node), pacs.port, threads=None, **shared) for node in range(nodes)]
        for number, keys in enumerate(each):
            (config := folder / f"{number}.yaml").write_text(json.dumps(keys))
            node = serve(folder, keys) if wait is None else QuickNode(config, log, wait=wait)
            stack.callback(node.wait), stack.callback(node.kill)
        wait_for(lambda: log.exists() and log.read_text().count("Ready") == nodes)
        store = stack.enter_context(closing(open_store(Config.model_validate(each[0]))))

        def send(number):
            address = "127.0.0.1", str(each[number]["listen"]["port"])
            command = [program("storescu"), "-R", "-aet", "PACS", "-aec", "SCOLIO", *address, *paths[number::nodes]]
            subprocess.run(command, check=True, env={"TCP_NODELAY": "1"})

        started = time.monotonic()
        list(stack.enter_context(ThreadPoolExecutor(nodes)).map(send, range(nodes)))
        wait_for(lambda: publishing.at_rest(store, ["PACS"]), 3600)
        seconds = time.monotonic() - started
        assert jobs.counts(store) == {"measured": count}
        return 60 * count / seconds


@click.command()
@click.option("--films", default=40, show_default=True, help="For each node.")
@click.option("--wait", default=0.5, show_default=True, help="Seconds that stand in for the networks.")
def main(films, wait):
    with tempfile.TemporaryDirectory() as name, postgresql() as database:
        sqlite, postgres = (films_a_minute(Path(name, str(bool(each))), films, 1, each) for each in (None, database))
        click.echo(f"One node: {sqlite:.0f} on SQLite, {postgres:.0f} on PostgreSQL ({postgres / sqlite:.0%})")
        one, four = (films_a_minute(Path(name, str(nodes)), nodes * films, nodes, database, wait) for nodes in (1, 4))
        click.echo(f"With a wait of {wait} s: {one:.0f} for one node, {four:.0f} for four ({four / one:.2f} times)")


if __name__ == "__main__":
    main()
