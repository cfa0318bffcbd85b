"""Why a command stops. Each message is one line, and names the cure."""


class CallError(Exception):
    """The call is wrong, or a file that it names is."""

    def __init__(self, message: str, option: str | None = None) -> None:
        super().__init__(message)
        self.option = option


class AnalysisError(Exception):
    """The call is right, and the data give no result."""
