"""The errors that callers handle."""


class UnreadableError(Exception):
    """The input is not an image that can be decoded. The message is one line and holds no patient data."""

    def __init__(self, message: str, code: str = "unreadable") -> None:
        super().__init__(message)
        self.code = code


class ModelError(Exception):
    """A model folder or its runtime cannot be loaded. The message is one line and names the cure."""
