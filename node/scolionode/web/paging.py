"""The part of a long list that a request asks for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from flask import request, url_for

T = TypeVar("T")

PAGE_SIZE = 50
_LAST_PAGE, _LONGEST_SEARCH = 10**6, 200


def typed_search() -> str:
    return request.args.get("search", "").strip()[:_LONGEST_SEARCH]


@dataclass(frozen=True)
class Page(Generic[T]):
    rows: list[T]
    previous: str | None
    """With `next`, the address of that page, where there is one."""
    next: str | None

    @classmethod
    def of(cls, fetch: Callable[[int, int], list[T]]) -> "Page[T]":
        """`fetch` takes a limit and an offset."""
        number = min(max(request.args.get("page", 1, type=int), 1), _LAST_PAGE)
        rows = fetch(PAGE_SIZE + 1, PAGE_SIZE * (number - 1))
        more = len(rows) > PAGE_SIZE
        return cls(
            rows[:PAGE_SIZE], _address(number - 1) if number > 1 else None, _address(number + 1) if more else None
        )


def _address(number: int) -> str:
    search, state, everything = (request.args.get(key) for key in ("search", "state", "all"))
    return url_for(str(request.endpoint), search=search or None, state=state or None, all=everything, page=number)
