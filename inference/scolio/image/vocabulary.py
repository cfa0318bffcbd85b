"""What the words of a description mean, in the languages of `vocabulary.toml` and in a site's own terms."""

import re
import tomllib
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from itertools import groupby
from typing import Literal

Meaning = Literal[
    "brace",
    "unbraced",
    "bending",  # To the side.
    "flexion",  # In a direction that the word leaves open.
    "forward",
    "traction",
    "lying",
    "sitting",
    "standing",
    "upright",  # Standing or sitting.
    "neutral",
    "frontal",
    "lateral",
    "oblique",
    "spine",
    "whole_spine",  # Or scoliosis.
    "whole_body",
    "without",  # It denies the posture that follows it.
    "removed",  # It denies the brace that it follows.
    "between",  # It may stand between a denial and what is denied.
    "also",  # It joins the names of several films.
    "other",  # A phrase whose words do not mean what they do alone.
]
_POSTURES = {"brace", "bending", "flexion", "traction", "lying", "sitting", "standing", "upright"}
_LONGEST_TEXT = 1024
_EAST_ASIAN = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_PLAIN_LETTERS = str.maketrans({"\u00f8": "o", "\u0142": "l", "\u0131": "i", "\u0111": "d", "\u00e6": "ae"})


@dataclass(frozen=True)
class Statement:
    """What one text says."""

    said: frozenset[Meaning]
    denied: frozenset[Meaning]
    has_unknown_words: bool

    def says(self, *meanings: Meaning) -> bool:
        return not self.said.isdisjoint(meanings)


class Vocabulary:
    """The shipped words, and a site's `own`. A word that is in both has the site's meaning."""

    def __init__(self, own: Mapping[Meaning, Iterable[str]] | None = None) -> None:
        self._own = _by_term([own or {}])

    def read(self, text: str) -> Statement:
        # East Asian requests write "brace (-)".
        line = re.sub(r"\( ?[-\u2212\u30fc] ?\)", " removed ", unicodedata.normalize("NFKC", text[:_LONGEST_TEXT]))
        pattern, meanings = self._lexicon
        found = (meanings[(match.lastindex or 0) - 1] for match in pattern.finditer(plain(line.replace("*", " "))))
        # "TLSO brace" is one thing, and one "without" denies it.
        words = [word for word, _ in groupby(word for word in found if word != {"between"})]
        said: set[Meaning] = {"also"} if re.search("[+&/]", line) else set()
        denied: set[Meaning] = set()
        for index, word in enumerate(words):
            before, after = words[index - 1] if index else set(), words[index + 1] if words[index + 1 :] else set()
            # In "brace off standing", the denial is spent on the brace.
            spent = "removed" in before and index > 1 and "brace" in words[index - 2]
            if "unbraced" in word or ("brace" in word and "removed" in after):
                denied.add("brace")
            else:
                (denied if "without" in before and not spent and word & _POSTURES else said).update(word)
        return Statement(frozenset(said), frozenset(denied), set() in words)

    @cached_property
    def _lexicon(self) -> tuple[re.Pattern[str], list[set[Meaning]]]:
        """A group for each term, the longest first, and their meanings. The last group takes any other word."""
        languages = tomllib.loads(files(__package__).joinpath("vocabulary.toml").read_text("utf-8"))
        known = _by_term(languages.values()) | self._own
        terms = sorted(known, key=lambda term: (-term.count(" "), -len(term.replace("*", "")), term))
        groups = "|".join(f"({term.replace(' ', ' ?').replace('*', '[^ ]*')})" for term in [*terms, "*"])
        return re.compile(f"(?<![^ ])(?=[^ ])(?:{groups})(?![^ ])"), [*(known[term] for term in terms), set()]


def plain(text: str) -> str:
    """Words in small letters with no accents, between single spaces. Each East Asian character is a word."""
    letters = "".join(char for char in unicodedata.normalize("NFKD", text) if not unicodedata.combining(char))
    folded = unicodedata.normalize("NFC", letters).casefold().translate(_PLAIN_LETTERS)
    return " ".join(re.findall(rf"(?=\w)[{_EAST_ASIAN}]|(?:[^\W\d_{_EAST_ASIAN}]|\*)+", folded))


def _by_term(languages: Iterable[Mapping[Meaning, Iterable[str]]]) -> dict[str, set[Meaning]]:
    meanings = defaultdict(set)
    for language in languages:
        for meaning, terms in language.items():
            for term in terms:
                meanings[plain(term)].add(meaning)
    return dict(meanings)


SHIPPED = Vocabulary()
