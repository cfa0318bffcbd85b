"""The tables of `report` and `export`. They are written study by study, so memory does not grow with them."""

import filecmp
import json
import sqlite3
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from scolio.followup.rule import REASONS
from scolionode.research.errors import CallError
from scolionode.research.file_names import numbered
from scolionode.research.patients import PlacedVisit
from scolionode.research.tables import measurement_table, visit_table
from scolionode.research.tables.aliases import Aliases
from scolionode.research.tables.csv_file import CsvFile
from scolionode.research.tables.followed_curve import FollowedCurve
from scolionode.research.tables.study import NOT_COMPARED, ReportedStudy, Row

_WHY_NOT_COMPARED = (
    NOT_COMPARED | REASONS | {"another-person": "The earlier study under its ID may be another patient's."}
)


class Tables:
    def __init__(self, measurements: Path | None, visits: Path | None, aliases: Aliases | None) -> None:
        if measurements and visits and measurements.resolve() == visits.resolve():
            raise CallError("the two tables need two files", "--visits")
        wanted = (measurements, measurement_table), (visits, visit_table)
        self._tables = [_Table(path, table.COLUMNS, table.rows_of, aliases) for path, table in wanted if path]
        self._curves: dict[tuple[str, ...], FollowedCurve] = defaultdict(FollowedCurve)
        self._seen: Counter[tuple[str, ...]] = Counter()
        self._not_compared: Counter[str | None] = Counter()

    def add(self, study: ReportedStudy, visit: PlacedVisit) -> None:
        """A patient's studies come in the order of their days."""
        self._not_compared[study.not_compared(visit)] += 1
        if not self._tables:
            return
        shared = study.cells(visit) | self._curves[visit.patient].cells(study)
        for table in self._tables:
            table.add(study, visit, shared)
        self._seen[visit.patient] += 1
        if self._seen[visit.patient] == visit.count:
            del self._seen[visit.patient], self._curves[visit.patient]

    def finish(self) -> Iterator[str]:
        """Lines that say how many studies were compared, why the others were not, and where the tables are."""
        if (total := self._not_compared.total()) > 1:
            yield f"Compared with an earlier visit: {self._not_compared[None]} of {total} studies."
            for code, count in self._not_compared.most_common():
                if code:
                    yield f"  {count} not compared, as {code}. {_WHY_NOT_COMPARED.get(code, '')}".rstrip()
        for table in self._tables:
            yield f"Wrote {table.finish()}."

    def close(self) -> None:
        for table in self._tables:
            table.close()


class _Table:
    """Its name ends in `.partial` until it is finished."""

    def __init__(
        self,
        path: Path,
        columns: Sequence[str],
        rows_of: Callable[[ReportedStudy], Iterable[Row]],
        aliases: Aliases | None,
    ) -> None:
        self._path, self._rows_of, self._aliases = path, rows_of, aliases
        self._file = CsvFile(path.with_name(f"{path.name}.partial"), aliases.columns(columns) if aliases else columns)
        self._file.path.unlink(missing_ok=True)
        self._file.add([])
        # Rows in the order of the IDs or paths would give the patients away, so they wait to be sorted by alias.
        self._waiting = sqlite3.connect("")
        self._waiting.execute("CREATE TABLE studies (alias, visit, rows)")
        self._waiting.execute("CREATE INDEX in_order ON studies (alias, visit)")

    def add(self, study: ReportedStudy, visit: PlacedVisit, shared: Row) -> None:
        rows = (shared | row for row in self._rows_of(study))
        if self._aliases:
            content = zlib.compress(json.dumps([self._aliases.row(row, visit) for row in rows]).encode(), 1)
            values = self._aliases.of_patient(visit), visit.number, content
            try:
                self._waiting.execute("INSERT INTO studies VALUES (?, ?, ?)", values)
            except sqlite3.OperationalError as error:
                raise OSError(
                    f"The rows cannot wait in the temporary folder ({error}); set TMPDIR to another"
                ) from None
        else:
            self._file.add(rows)

    def finish(self) -> Path:
        """It gets the first name that is free, or that an equal table has."""
        studies = self._waiting.execute("SELECT rows FROM studies ORDER BY alias, visit")
        self._file.add(row for (content,) in studies for row in json.loads(zlib.decompress(content)))
        partial = self._file.path
        names = (each for each in numbered(self._path) if not each.exists() or filecmp.cmp(each, partial, False))
        return partial.replace(next(names))

    def close(self) -> None:
        self._waiting.close()
