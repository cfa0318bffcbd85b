"""What a command that runs for long needs of the terminal."""

from collections.abc import Collection, Iterator
from typing import Protocol, TypeVar

T = TypeVar("T")


class Terminal(Protocol):
    def tell(self, remark: str) -> None:
        """One line, apart from the results."""

    def progress(self, items: Collection[T], title: str | None, unit: str, delay: float = 0) -> Iterator[T]:
        """The items, while it shows how many are done. Work that ends within `delay` seconds shows nothing."""


def shown(line: str) -> str:
    """A terminal would obey the control characters in a file's name."""
    return line if line.isprintable() else ascii(line)
