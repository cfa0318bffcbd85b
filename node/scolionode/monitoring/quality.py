"""How reviewers have judged the automated results over the last year. The page and the gauges both show this."""

from collections.abc import Iterator

from prometheus_client.core import GaugeMetricFamily, Metric

from scolionode.service.metrics import MAX_UNITS
from scolionode.store.review_outcomes import tallies
from scolionode.store.store import Store

_MONTHS = 12


class Quality:
    def __init__(self, store: Store) -> None:
        self.tallies = tallies(store, _MONTHS, MAX_UNITS)

    def collect(self) -> Iterator[Metric]:
        """As a Prometheus collector. An alert rule cannot name the present month, so `months_ago` does."""
        labels = ["month", "months_ago", "unit"]
        studies = GaugeMetricFamily("scolionode_reviewed_studies", "Studies by verdict.", labels=[*labels, "verdict"])
        correction = GaugeMetricFamily(
            "scolionode_review_correction_degrees", "Mean change of the largest angle in a correction.", labels=labels
        )
        for tally in self.tallies:
            values = [tally.month, str(tally.months_ago), tally.unit]
            for verdict in ("approved", "corrected", "rejected"):
                studies.add_metric([*values, verdict], getattr(tally, verdict))
            if tally.correction is not None:
                correction.add_metric(values, tally.correction)
        yield from (studies, correction)
