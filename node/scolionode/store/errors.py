"""What the store raises."""


class StoreError(OSError):
    """The database or the storage cannot be used. The message is one line, and holds no password."""


class Conflict(Exception):
    """What a change was based on has itself changed. Nothing was stored. The message is a sentence."""
