"""Keeps what the embedder made of each example between runs, since that is most of the cost of training."""

import inspect
import pickle
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from models import embedder
from route import meaning


@contextmanager
def kept_on_disk() -> Iterator[None]:
    """Within it, `meaning.features` reads each text once. A change to the code that reads starts a new store."""
    read = meaning.features
    version = zlib.crc32(f"{inspect.getsource(embedder)}{inspect.getsource(read)}{meaning.BUCKETS}".encode())
    path = Path(__file__).parents[2] / ".tools" / f"record-features-{version:08x}.pickle"
    known = pickle.loads(path.read_bytes()) if path.exists() else {}
    stored = len(known)
    meaning.features = lambda text: known.get(text) or known.setdefault(text, read(text))
    try:
        yield
    finally:
        meaning.features = read
        if len(known) > stored:
            path.parent.mkdir(exist_ok=True)
            path.with_suffix(".new").write_bytes(pickle.dumps(known))
            path.with_suffix(".new").replace(path)
