"""Times `export` on large records, and gives its peak memory: `python -m tests.research.export_benchmark`.

It is no test. The record is one patient's four visits, copied in bulk, and takes about 20 kB a study.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import psutil

from scolionode.bench.markdown import hardware, table
from scolionode.store import schema
from tests.service.drawn import film
from tests.service.rig import rigs

COUNTS = (10_000, 100_000)
VISITS = 4
_PATIENT = f"'TEST-' || ((n - 1) / {VISITS})"
_CHANGED = {
    "studies": {
        "patient_id": _PATIENT,
        "study_uid": "'7.' || n",
        "filing": f"json_set(filing, '$.patient.id', {_PATIENT}, '$.study_uid', '7.' || n)",
    },
    "films": {"study": "n", "sop_instance_uid": "'9.' || n"},
    "revisions": {"study": "n", "films": "'[' || n || ']'"},
}


def grow(store, have, want):
    with store.writing() as db:
        for name, changed in _CHANGED.items():
            columns = [column.name for column in schema.metadata.tables[name].c]
            values = ", ".join(({"id": "n"} | changed).get(column, column) for column in columns)
            db.exec_driver_sql(
                f"""WITH RECURSIVE numbers(n)
                    AS (SELECT {have + 1} UNION ALL SELECT n + 1 FROM numbers WHERE n < {want})
                    INSERT INTO {name} ({", ".join(columns)})
                    SELECT {values} FROM numbers CROSS JOIN {name} WHERE id = (n - 1) % {VISITS} + 1"""
            )
    store.database.erase_deleted()


def run(folder, count):
    arguments = ["export", "--visits", f"visits-{count}.csv", "--csv", f"measurements-{count}.csv", "--pseudonymise"]
    started, peak = time.perf_counter(), 0
    with psutil.Popen([sys.executable, "-m", "scolionode", *arguments], cwd=folder) as child:
        while child.status() != psutil.STATUS_ZOMBIE:
            peak = max(peak, child.memory_info().rss)
            time.sleep(0.2)
        seconds, processor = time.perf_counter() - started, sum(child.cpu_times()[:2])
    with (folder / f"visits-{count}.csv").open("rb") as lines:
        assert child.returncode == 0 and sum(1 for _ in lines) == count + 1
    return [str(count), f"{seconds:.0f}", f"{processor:.0f}", f"{peak / 2**20:.0f}"]


def main():
    with tempfile.TemporaryDirectory() as name, rigs() as make:
        rig, rows = make(Path(name)), []
        (Path(name) / "node.yaml").write_text(json.dumps({"spool": str(rig.config.spool)}))
        for visit in range(VISITS):
            rig.send(film(24 + 4 * visit, StudyDate=f"202{visit}0101"))
        for have, count in zip((VISITS, *COUNTS), COUNTS, strict=False):
            grow(rig.store, have, count)
            rows.append(run(Path(name), count))
    print(f"{hardware()}\n\n{table(['Studies', 'Seconds', 'Processor seconds', 'Peak memory, MiB'], rows)}")


if __name__ == "__main__":
    main()
