"""Finding studies: those that wait for review, a search, a link from the PACS, and one patient's visits."""

from collections.abc import Iterator
from typing import Any

from scolionode.store.catalogue import Catalogue
from scolionode.store.folding import fold
from scolionode.store.records import Study

MOST_COUNTED = 1000

_OPEN = "studies INDEXED BY studies_open WHERE review = 'open'"
_REPORTED = "revision > 0 AND NOT withdrawn"
_INDEXED_LETTERS = 3


class Worklist:
    def __init__(self, spool: Catalogue) -> None:
        self._spool = spool

    def waiting(self, limit: int, offset: int = 0) -> list[Study]:
        """The urgent ones first, and then the oldest."""
        return self._studies(f"SELECT id FROM {_OPEN} ORDER BY urgent DESC, id LIMIT ? OFFSET ?", limit, offset)

    def count(self) -> int:
        """Of those that wait, up to `MOST_COUNTED`."""
        return len(self._numbers(f"SELECT id FROM {_OPEN} LIMIT ?", MOST_COUNTED))

    def after(self, study: Study, user: str) -> int | None:
        """The next on the list, going round at its end. One that another person is correcting is left to them."""
        free = "NOT EXISTS (SELECT 1 FROM drafts WHERE study = studies.id AND based_on AND user NOT IN ('', ?))"
        for urgent, above in ((study.urgent, study.id), (not study.urgent, 0), (study.urgent, 0)):
            query = f"SELECT id FROM {_OPEN} AND urgent = ? AND id > ? AND id != ? AND {free} ORDER BY id LIMIT 1"
            if found := self._numbers(query, urgent, above, study.id, user):
                return found[0]
        return None

    def search(self, text: str, limit: int, offset: int = 0) -> list[Study]:
        """Newest first, those whose name, ID and accession number hold every word. With no word, all."""
        words = fold(text).split()
        source, order, conditions, values = "studies", "id", [_REPORTED], list[Any]()
        if indexed := [word for word in words if len(word) >= _INDEXED_LETTERS]:
            source, order = "study_search CROSS JOIN studies ON id = study_search.rowid", "study_search.rowid"
            conditions.append("study_search MATCH ?")
            values.append(" ".join('"{}"'.format(word.replace('"', '""')) for word in indexed))
        conditions += ["instr(studies.search, ?)"] * len(words)
        query = f"SELECT id FROM {source} WHERE {' AND '.join(conditions)} ORDER BY {order} DESC LIMIT ? OFFSET ?"
        return self._studies(query, *values, *words, limit, offset)

    def linked(self, accession: str, study_uid: str, limit: int) -> list[Study]:
        """Those that match exactly. One of the two may be empty."""
        keys = {column: value for column, value in (("accession", accession), ("study_uid", study_uid)) if value}
        conditions = " AND ".join([*(f"{column} = ?" for column in keys), _REPORTED])
        return self._studies(f"SELECT id FROM studies WHERE {conditions} LIMIT ?", *keys.values(), limit)

    def visits(self, study: Study, limit: int) -> list[Study]:
        """The same patient's studies, newest first. An ID counts only within its site and issuer."""
        same = " AND ".join(
            f"coalesce({mine} = {theirs}, 1)"
            for mine, theirs in (
                ("s.site", "this.site"),
                ("s.issuer", "this.issuer"),
                ("nullif(s.birth_date, '')", "nullif(this.birth_date, '')"),
            )
        )
        query = f"""SELECT s.id FROM studies this JOIN studies s USING (patient_id) WHERE this.id = ? AND {same}
                    AND (patient_id != '' OR s.id = this.id) AND s.revision > 0 AND NOT s.withdrawn
                    ORDER BY s.study_date DESC, s.id DESC LIMIT ?"""
        return self._studies(query, study.id, limit)

    def reviewed(self) -> Iterator[Study]:
        """Those that a person has signed in any revision."""
        numbers = self._numbers("SELECT DISTINCT study FROM revisions WHERE author = 'person' ORDER BY study")
        return filter(None, map(self._spool.study, numbers))

    def _numbers(self, query: str, *values: Any) -> list[int]:
        with self._spool.database.reading() as db:
            return [number for (number,) in db.execute(query, values)]

    def _studies(self, query: str, *values: Any) -> list[Study]:
        return list(filter(None, map(self._spool.study, self._numbers(query, *values))))
