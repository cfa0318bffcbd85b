"""A study's report as an HL7 v2.5.1 ORU^R01 message. The conformance statement lists its fields."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime

import hl7
from pydicom import Dataset

from scolio.image.own_results import PRODUCT
from scolio.image.patient import patient_of
from scolio.measurements.measurement import Code, Measurement, private_code
from scolio.measurements.words import film_title
from scolio.report.study import StudyReport
from scolionode.dicom.identity import derived_uid
from scolionode.dicom.order import Number, order_of
from scolionode.dicom.subject import subject_of
from scolionode.outputs.wording import DISCLAIMER, NOTICE

_PROCEDURE = Code("363679005", "SCT", "Imaging procedure")
_STUDY = Code("113014", "DCM", "Study")
_IMPRESSION = Code("19005-8", "LN", "Radiology Imaging study Impression")
_COMMENT = Code("48767-8", "LN", "Annotation comment")
_CAUTIONS = private_code("CAUTION", "Caution")
_INSTRUMENTED = private_code("INSTRUMENTED", "Instrumented levels")
_WITHDRAWN = "These results are withdrawn: their film has been filed under another patient, study or order"
_START = "MSH|^~\\&"
_ESCAPER = hl7.parse(f"{_START}|")


class _Lines(tuple[str, ...]):
    """The repetitions of a field."""


Value = str | Sequence["Value"]
"""Text, or a field's components, or a component's subcomponents."""
Segment = tuple[str, dict[int, Value]]


def build_message(
    report: StudyReport,
    header: Dataset,
    *,
    station: str = "",
    held: Sequence[StudyReport] = (),
    corrects: bool = False,
    number: int = 0,
) -> bytes:
    """`header` is the main film's. Each observation of the `held` revisions that this one lacks is deleted.

    `corrects` says that the receiver has had a final result. `number` tells a repeat from the first message.
    """
    subject, review = subject_of(header), report.review
    status = "P" if not review else "F" if review.verdict == "approved" and not corrects else "C"
    observations = list(_observations(report, subject))
    kept = [_key(fields) for fields, _ in observations]
    deleted = [(fields | {11: "D"}, "") for fields in _emptied(held, subject) if _key(fields) not in kept]
    made = f"Reviewed by {report.author.name}" if review else NOTICE
    return _message(report, header, station, status, made, [*observations, *deleted], number)


def build_withdrawal(held: Sequence[StudyReport], header: Dataset, *, station: str = "", number: int = 0) -> bytes:
    """Marks every observation of the `held` revisions as wrong. `header` names the patient that they were sent for."""
    subject = subject_of(header)
    wrong = [(fields | {11: "W"}, "") for fields in _emptied(held, subject)]
    return _message(replace(held[-1], review=None), header, station, "C", _WITHDRAWN, wrong, number)


def _emptied(reports: Sequence[StudyReport], subject: Dataset) -> list[dict[int, Value]]:
    """The observations without their values. Two quotation marks are HL7's way to remove one."""
    sent = (fields for report in reports for fields, _ in _observations(report, subject))
    return list({_key(each): {2: each[2], 3: each[3], 4: each.get(4, ""), 5: '""'} for each in sent}.values())


def _key(fields: dict[int, Value]) -> tuple[Value, Value]:
    return fields[3][0], fields.get(4, "")


def _message(
    report: StudyReport,
    header: Dataset,
    station: str,
    status: str,
    standing: str,
    observations: Sequence[tuple[dict[int, Value], str]],
    number: int,
) -> bytes:
    subject, order = subject_of(header), order_of(header)
    now = f"{datetime.now().astimezone():%Y%m%d%H%M%S%z}"
    control = derived_uid("hl7", station, subject.to_json_dict(), order, report.to_dict(), standing, number)[-20:]
    referrer = _doctor(str(subject.ReferringPhysicianName))
    placer, filler = _number(order.placer), _number(order.filler if order.filler.value else order.accession)
    provider = _doctor(order.requester) or referrer
    taken = f"{subject.StudyDate}{str(subject.StudyTime or '')[:6]}{subject.get('TimezoneOffsetFromUTC', '')}"
    request: dict[int, Value] = {
        1: "1",
        2: placer,
        3: filler,
        4: _coded(order.procedure or _PROCEDURE),
        7: subject.StudyDate and taken,
        16: provider,
        18: order.accession.value,
        19: order.accession.issuer[0] or order.accession.issuer[1],
        22: now,
        24: "RAD",
        25: status,
        32: [["", report.author.name]] if report.review else "",
    }
    kind = ("ORU", "R01", "ORU_R01")
    segments: list[Segment] = [
        ("MSH", {3: PRODUCT, 4: station, 7: now, 9: kind, 10: control, 11: "P", 12: "2.5.1", 18: "UNICODE UTF-8"}),
        _patient(subject),
    ]
    if referrer:
        segments.append(("PV1", {1: "1", 2: "U", 8: referrer}))
    if order.placer.value or order.filler.value:
        segments.append(("ORC", {1: "RE", 2: placer, 3: filler, 12: provider}))
    made = f"{standing}. Revision {report.revision}, model {report.model_version}. {DISCLAIMER}."
    segments += [("OBR", request), _note(made)]
    for place, (fields, note) in enumerate(observations, 1):
        segments += [("OBX", {1: str(place), 11: status} | fields), *([_note(note)] if note else [])]
    return "".join(f"{_encoded(*segment)}\r" for segment in segments).encode()


def _patient(subject: Dataset) -> Segment:
    patient = patient_of(subject)
    qualifiers = next(iter(subject.get("IssuerOfPatientIDQualifiersSequence") or ()), Dataset())
    issuer = [patient.issuer, patient.universal_issuer, str(qualifiers.get("UniversalEntityIDType") or "")]
    name = _name(str(subject.PatientName))
    return "PID", {1: "1", 3: [patient.id, "", "", issuer], 5: name, 7: patient.birth_date, 8: subject.PatientSex}


def _name(name: str) -> list[str]:
    """DICOM puts the prefix before the suffix, and HL7 after it. Of a name in several scripts, the first is taken."""
    first = next((group for group in name.split("=") if group.strip("^ ")), "")
    family, given, middle, prefix, suffix = [*first.split("^"), *[""] * 4][:5]
    return [family, given, middle, suffix, prefix]


def _doctor(name: str) -> list[str]:
    return ["", *_name(name)] if any(_name(name)) else []


def _number(number: Number) -> Value:
    return number.value, *number.issuer


def _observations(report: StudyReport, subject: Dataset) -> Iterator[tuple[dict[int, Value], str]]:
    """The fields of each OBX, and its note. A rejected report has no numbers."""
    yield {2: "ST", 3: _coded(_STUDY), 5: str(subject.StudyInstanceUID)}, ""
    if not report.rejected:
        # The main film is always number 1, so that a template which takes the first Cobb angle gets no bending film's.
        order = sorted(range(len(report.films)), key=lambda i: (i != report.main_film, i != report.lateral_film))
        for place, index in enumerate(order, 1):
            for measurement in report.films[index].measurements:
                yield _numeric(report, measurement, index, place)
            if levels := report.films[index].instrumented:
                yield {2: "ST", 3: _coded(_INSTRUMENTED), 4: str(place), 5: f"{levels.upper} to {levels.lower}"}, ""
        for measurement in report.measurements:
            index = measurement.film or 0
            yield _numeric(report, measurement, index, order.index(index) + 1)
        for finding in report.findings:
            yield {2: "ST", 3: _coded(finding.code), 5: finding.text}, " ".join(finding.reasons)
    texts = {_CAUTIONS: "\n".join(report.shown_cautions), _COMMENT: report.comment, _IMPRESSION: report.impression}
    for code, text in texts.items():
        if text:
            yield {2: "TX", 3: _coded(code), 5: _Lines(text.splitlines())}, ""


def _numeric(report: StudyReport, measurement: Measurement, index: int, place: int) -> tuple[dict[int, Value], str]:
    film, label, which = report.films[index], measurement.label, str(place)
    if measurement.curve is not None:
        curve = film.curves[measurement.curve]
        levels, which = f"{curve.upper_end} to {curve.lower_end}", f"{place}.{measurement.curve + 1}"
        label = label if levels in label else f"{label}, {levels}"
    fields: dict[int, Value] = {
        2: "NM",
        3: _coded(measurement.code),
        4: which,
        5: f"{round(measurement.value, 2) + 0.0:.2f}",
        6: [measurement.unit, "", "UCUM"],
        8: ">" if measurement.at_least else "",
    }
    return fields, f"{film_title(film)}. {label}: {measurement.text}."


def _note(text: str) -> Segment:
    return "NTE", {1: "1", 3: text}


def _coded(code: Code) -> Value:
    return code.value, code.meaning, code.scheme


def _encoded(name: str, fields: dict[int, Value]) -> str:
    start, first = (_START, 3) if name == "MSH" else (name, 1)
    return _joined_by("|", [start, *(_text(fields.get(n, ""), "^&") for n in range(first, max(fields) + 1))])


def _text(value: Value, separators: str) -> str:
    if isinstance(value, _Lines):
        return _joined_by("~", [_text(line, separators) for line in value])
    if not isinstance(value, str):
        return _joined_by(separators[0], [_text(part, separators[1:]) for part in value])
    # The library would write other letters as hex codes, which few systems read; MSH-18 declares them instead.
    return "".join(" " if char < " " else _ESCAPER.escape(char) if char.isascii() else char for char in value)


def _joined_by(separator: str, parts: list[str]) -> str:
    return separator.join(parts).rstrip(separator)
