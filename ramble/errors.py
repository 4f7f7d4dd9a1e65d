"""Expected failures. Each message says what happened, whether the words are safe, and what to do."""


class RambleError(Exception):
    """Something could not be done. The command line prints the message and exits 1."""


class UsageError(RambleError):
    """A wrong argument or setting. The command line exits 2."""


def not_installed(error: ImportError) -> str:
    return (
        f"A library cannot be loaded: {error}. Reinstall ramble with Python 3.11 to 3.14, for which onnxruntime and "
        "CTranslate2 are built: pipx install --force --python python3.13 ."
    )
