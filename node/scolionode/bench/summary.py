"""The benchmark's figures as Markdown."""

from scolionode.bench.markdown import table
from scolionode.bench.timing import GROWTH, SENDERS, Figures
from scolionode.bench.whole_study import QUIET_SECONDS, StudyFigures

_STAGES = {
    "receive": "Receive",
    "decode": "Decode",
    "network": "Network",
    "curves": "Curves, and the networks' inputs",
    "results": "Result objects",
    "send": "Send",
}
_MEGABYTE = 10**6
_MOST_MEGABYTES = 700
_FLAT = 1.2
"""What still counts as flat, given the noise between two runs."""

Row = tuple[str, str, str, str, str, str]


def summary(figures: Figures, study: StudyFigures, networks: tuple[float, float] | None, on_gpu: bool) -> str:
    """`networks` is the seconds in PyTorch and in the runtime."""
    columns = ("Ratio", "This", "Over this", "Result", "Target", "Met")
    rows = [
        *_against_receivers(figures),
        *_waits(figures, study),
        _against_pytorch(networks, on_gpu),
        *_growth(figures),
    ]
    return "\n".join([_stages(figures), table(columns, rows), _others(figures)])


def _stages(figures: Figures) -> str:
    times = figures.one_film
    rows = [(title, times[stage]) for stage, title in _STAGES.items()]
    rest = max(0, times["all"] - sum(seconds for _, seconds in rows))
    rows.insert(1, ("… of which the sync to disk", times["sync"]))
    rows += [("Associations, queues, storing the results", rest), ("Until all three results are back", times["all"])]
    return table(("Stage", "Time"), [(title, _shown(seconds, "ms")) for title, seconds in rows])


def _against_receivers(figures: Figures) -> list[Row]:
    times = figures.one_film
    trip = "First byte to SR and capture, over a bare C-STORE to pynetdicom"
    receive = "Receive, over DCMTK's storescp"
    rows = [_ratio(trip, times["round trip"], times["bare"], 4)]
    if "storescp" not in times:
        return [*rows, _missing(receive, "DCMTK")]
    return [*rows, _ratio(receive, times["receive"], times["storescp"], None)]


def _waits(figures: Figures, study: StudyFigures) -> list[Row]:
    four = f"Four films ({study.measured} measured): from {QUIET_SECONDS} s of quiet to the last result"
    fetched = f"A new film behind {figures.fetched} fetched ones, over its usual round trip"
    return [
        _ratio(f"{four}, over a bare C-STORE of the four", study.after_quiet, study.bare, 1.7),
        _ratio(fetched, figures.behind_fetched, figures.one_film["round trip"], 3),
    ]


def _against_pytorch(networks: tuple[float, float] | None, on_gpu: bool) -> Row:
    title = f"Network, PyTorch eager over {'TensorRT' if on_gpu else 'the CPU runtime'}"
    if networks is None:
        return _missing(title, "the `train` extra" + ", with PyTorch for CUDA" * on_gpu)
    return _ratio(title, *networks, 3 if on_gpu else 2, at_least=True)


def _growth(figures: Figures) -> list[Row]:
    (few, short), (many, long) = figures.backlogs.items()
    pixels, backlog = f"at {GROWTH} times the pixels", f"with a backlog of {many}, over one of {few}"
    memory = figures.memory
    return [
        _ratio(f"Time {pixels}", figures.large_film, figures.one_film["round trip"], GROWTH),
        _ratio(f"Peak memory {pixels}", memory["large film"], memory["one film"], GROWTH, unit="MB"),
        _ratio(f"Time a film {backlog}", long, short, _FLAT),
        _ratio(f"Peak memory {backlog}", memory["long backlog"], memory["backlog"], _FLAT, unit="MB"),
    ]


def _others(figures: Figures) -> str:
    peak = figures.memory["one film"]
    met = "" if peak is None else "met" if peak <= _MOST_MEGABYTES * _MEGABYTE else "not met"
    memory = "needs Linux" if peak is None else f"{_shown(peak, 'MB')} (target {_MOST_MEGABYTES} MB or less: {met})"
    rows = [
        ("Peak memory, all processes, one sender", memory),
        (f"Films a minute, {SENDERS} senders", f"{figures.films_per_minute:.0f}"),
        ("Start-up, until ready", f"{figures.start_up:.1f} s"),
        ("The first film after that, to SR and capture", _shown(figures.first_film, "ms")),
    ]
    return table(("Figure", "Result"), rows)


def _ratio(
    title: str,
    this: float | None,
    other: float | None,
    target: float | None,
    *,
    at_least: bool = False,
    unit: str = "ms",
) -> Row:
    if this is None or other is None:
        return _missing(title, "Linux")
    ratio = this / other
    if target is None:
        return title, _shown(this, unit), _shown(other, unit), f"{ratio:.2f}", "none", ""
    met = ratio >= target if at_least else ratio <= target
    wanted = f"{target:g} or {'more' if at_least else 'less'}"
    return title, _shown(this, unit), _shown(other, unit), f"{ratio:.2f}", wanted, "yes" if met else "no"


def _missing(title: str, needed: str) -> Row:
    return title, "", "", f"needs {needed}", "", ""


def _shown(value: float, unit: str) -> str:
    """From seconds or bytes."""
    scaled = value * 1000 if unit == "ms" else value / _MEGABYTE
    return f"{scaled:,.{int(scaled < 10)}f} {unit}"
