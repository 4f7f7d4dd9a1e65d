"""Expected failures. Each message says what happened, whether the words are safe, and what to do."""


class RambleError(Exception):
    """Something could not be done. The command line prints the message and exits 1."""


class UsageError(RambleError):
    """A wrong argument or setting. The command line exits 2."""
