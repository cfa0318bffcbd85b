"""A large record, quickly."""

from sqlalchemy import text

from scolionode.store import schema

_NUMBERED = {
    "studies": {
        "study_uid": "'7.' || n",
        "patient_id": "'TEST-' || n",
        "accession_key": "'a' || n",
        "search": "search || ' a' || n",
    },
    "films": {"study": "n", "job": "n", "study_uid": "'7.' || n", "sop_instance_uid": "'9.' || n"},
    "jobs": {
        "study": "study * n",
        "film": "film * n",
        "revision": "revision * n",
        "study_uid": "'7.' || n",
        "sop_instance_uid": "'9.' || n",
        "accession_key": "'a' || n",
    },
    "revisions": {"study": "n", "films": "'[' || n || ']'"},
    "results": {"revision": "n", "sop_instance_uid": "'8.' || n"},
    "deliveries": {"study": "n", "result": "n"},
}


def multiply(store, count):
    """Copies the first row of each table, which is all of one study's, until there are about that many. For SQLite."""
    with store.writing() as db:
        first = 1 + max(db.scalar(text(f"SELECT coalesce(max(id), 0) FROM {table}")) for table in _NUMBERED)
        for table, changed in _NUMBERED.items():
            names = [column.name for column in schema.metadata.tables[table].c]
            values = ", ".join(({"id": "n"} | changed).get(name, name) for name in names)
            db.exec_driver_sql(
                f"""WITH RECURSIVE numbers(n) AS (SELECT {first} UNION ALL SELECT n + 1 FROM numbers WHERE n < {count})
                    INSERT INTO {table} ({", ".join(names)}) SELECT {values} FROM numbers, {table} WHERE id = 1"""
            )
