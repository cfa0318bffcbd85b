"""The one rule for the same patient."""

import random
from dataclasses import replace
from datetime import date
from itertools import combinations

import pytest

from scolio.followup.identity import gather, merged, one_study, same_patient
from scolio.image.patient import Filing, Patient

CHILD = Patient("TEST-1", "", "20100101", "", "Test^Zoë", "F")


@pytest.mark.parametrize(
    ("first", "second", "answer"),
    [
        ({}, {}, "same"),
        ({}, {"name": "Married^Zoë"}, "same"),
        ({}, {"sex": "M"}, "same"),
        ({}, {"name": "Other^Child", "sex": "M"}, "different"),
        ({}, {"birth_date": "20100102"}, "different"),
        ({}, {"birth_date": "19000101"}, "same"),
        ({}, {"birth_date": "", "name": "ZOE^TEST^B"}, "same"),
        ({}, {"birth_date": "", "name": "Test"}, "unsure"),
        ({"name": "ANONYMOUS"}, {"birth_date": "", "name": "Anonymous"}, "unsure"),
        ({}, {"issuer": "NORTH"}, "same"),
        ({}, {"issuer": "NORTH", "name": "Married^Zoë"}, "unsure"),
        ({"issuer": "NORTH"}, {"issuer": "NORTH", "name": "Married^Zoë"}, "same"),
        ({"issuer": "NORTH"}, {"issuer": "SOUTH"}, "different"),
        ({"universal_issuer": "1.2"}, {"universal_issuer": "1.3"}, "different"),
        ({}, {"id": "TEST-2"}, "different"),
        ({}, {"id": ""}, "unsure"),
        ({"id": "ANON"}, {"id": "ANON"}, "unsure"),
        ({"id": "N/A"}, {"id": "N/A"}, "unsure"),
        ({"id": "000000"}, {"id": "000000", "name": "Other^Child"}, "different"),
        ({"id": "ANON-17"}, {"id": "ANON-17"}, "same"),
    ],
)
def test_two_visits(first, second, answer):
    one, other = replace(CHILD, **first), replace(CHILD, **second)
    assert same_patient(one, other).answer == same_patient(other, one).answer == answer


def filed(day=date(2024, 1, 1), **patient):
    return Filing(replace(CHILD, **patient), "2.25.1", day)


def test_a_film_that_fits_two_patients_joins_neither():
    films = [filed(birth_date=""), filed(), filed(birth_date="20050505"), filed(issuer="NORTH")]
    assert sorted(gather(range(4), films.__getitem__)) == [[0], [1, 3], [2]]


def test_a_study_uid_that_is_used_again_makes_two_visits():
    films = [filed(), filed(date(2024, 1, 8)), filed(date(2025, 1, 1))]
    assert gather(range(3), films.__getitem__) == [[0, 1], [2]]


def test_the_last_real_value_speaks_for_a_study():
    films = [filed(issuer="NORTH"), filed(name="Married^Zoë"), filed(id="", name="UNKNOWN", birth_date="19000101")]
    assert merged(films).patient == replace(CHILD, issuer="NORTH", name="Married^Zoë")


def test_no_order_of_films_changes_their_studies_or_joins_two_that_contradict():
    rng = random.Random(0)
    choices = {
        "id": ["TEST-1", "TEST-1", "TEST-2", "ANON"],
        "issuer": ["", "", "NORTH", "SOUTH"],
        "birth_date": ["", "20100101", "20100101", "20050505"],
        "name": ["", "Test^Zoë", "Other^Child"],
        "sex": ["", "F", "M"],
        "day": [None, date(2024, 1, 1), date(2024, 1, 7), date(2024, 1, 13)],
    }
    for _ in range(300):
        films = [filed(**{key: rng.choice(values) for key, values in choices.items()}) for _ in range(5)]
        found = [sorted(map(sorted, gather(rng.sample(range(5), 5), films.__getitem__))) for _ in range(2)]
        assert found[0] == found[1] and sorted(each for group in found[0] for each in group) == list(range(5))
        assert all(one_study(films[a], films[b]) for group in found[0] for a, b in combinations(group, 2))
