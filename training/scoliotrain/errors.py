"""The error that the training commands show as one line."""


class TrainingError(Exception):
    """A preset, data folder or run folder cannot be used. The message names the cause and the cure."""
