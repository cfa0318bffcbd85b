import pytest
from pydicom import Dataset

from scolionode.dicom.subject import unit_of
from scolionode.service.metrics import MAX_UNITS, Metrics


def by_unit(metrics):
    (family,) = (family for family in metrics.registry.collect() if family.name == "scolionode_unit_films")
    totals = [sample for sample in family.samples if sample.name.endswith("_total") and sample.value]
    return {(sample.labels["unit"], sample.labels["outcome"]): sample.value for sample in totals}


def test_the_share_of_doubtful_films_shows_for_each_unit():
    metrics = Metrics([])
    metrics.finished("measured", None, [], "OLD")
    metrics.finished("measured", None, ["metal", "levels-uncertain"], "NEW")
    metrics.finished("refused", "no-spine", [], "NEW")
    metrics.finished("skipped", "lateral", [], "NEW")
    assert by_unit(metrics) == {("OLD", "clean"): 1, ("NEW", "warned"): 1, ("NEW", "refused"): 1}
    value = metrics.registry.get_sample_value
    assert value("scolionode_films_total", {"status": "measured"}) == 2
    assert value("scolionode_films_total", {"status": "failed"}) == 0
    assert value("scolionode_unit_films_total", {"unit": "OLD", "outcome": "warned"}) == 0
    assert value("scolionode_warnings_total", {"code": "metal"}) == 1
    assert value("scolionode_films_not_measured_total", {"status": "refused", "reason": "no-spine"}) == 1


def test_headers_cannot_make_series_without_end():
    metrics = Metrics([])
    for number in [*range(MAX_UNITS + 20), 0]:
        metrics.finished("measured", None, [], f"ROOM{number}")
    counts = by_unit(metrics)
    assert (len(counts), counts["other", "clean"], counts["ROOM0", "clean"]) == (MAX_UNITS + 1, 20, 2)


@pytest.mark.parametrize(
    ("attributes", "unit"),
    [
        ({"StationName": "ROOM 2 ", "Manufacturer": "Acme"}, "ROOM 2"),
        ({"StationName": "", "Manufacturer": "Acme", "ManufacturerModelName": "Slot\x1b 1"}, "Acme Slot 1"),
        ({"ManufacturerModelName": "Slot"}, "Slot"),
        ({}, "unknown"),
    ],
)
def test_unit_names(attributes, unit):
    header = Dataset()
    header.update(attributes)
    assert unit_of(header) == unit
