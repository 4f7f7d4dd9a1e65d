"""Downloads from the Hugging Face hub: without telemetry, and only when the cache lacks something."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_cache_path

from models.errors import ModelError


def hub_file(repo: str, filename: str) -> Path:
    """One file, kept in the hub's usual cache. A link to it in ours saves importing the library next time."""
    link = user_cache_path("ramble") / "hub" / repo / filename
    if link.exists():
        return link
    with _hub(repo):
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        cached = try_to_load_from_cache(repo, filename)
        path = Path(cached if isinstance(cached, str) else hf_hub_download(repo, filename))
    with suppress(OSError):
        link.parent.mkdir(parents=True, exist_ok=True)
        if not link.exists():
            link.unlink(missing_ok=True)
            link.symlink_to(path.absolute())
    return path


def list_files(repo: str) -> list[str]:
    """Without a connection, or under HF_HUB_OFFLINE, those that another program has left in the hub's usual cache."""
    with _hub(repo):
        from huggingface_hub import model_info, try_to_load_from_cache

        try:
            return [file.rfilename for file in model_info(repo, timeout=30).siblings or ()]
        except Exception:
            config = try_to_load_from_cache(repo, "config.json")
            cached = [file.name for file in Path(config).parent.iterdir()] if isinstance(config, str) else []
            if not any(name.endswith((".safetensors", ".bin")) for name in cached):
                raise
            return cached


def download(repo: str, filenames: Sequence[str], folder: Path) -> None:
    """Into a folder of ours, so that weights which are about to be converted are not kept twice."""
    with _hub(repo):
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        folder.mkdir(parents=True, exist_ok=True)
        for filename in filenames:  # One by one, since only then does the progress bar count bytes.
            if isinstance(cached := try_to_load_from_cache(repo, filename), str):
                shutil.copyfile(cached, folder / filename)
            else:
                hf_hub_download(repo, filename, local_dir=folder)


@contextmanager
def _hub(repo: str) -> Iterator[None]:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # Read once, as the library is imported.
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    try:
        yield
    except Exception as error:  # The library's versions raise from three different HTTP clients.
        status = getattr(getattr(error, "response", None), "status_code", None)
        if status in (401, 403, 404):
            raise ModelError(
                f"Hugging Face has no {repo} that is open to you (HTTP {status}). "
                "Check the name; a private model needs HF_TOKEN."
            ) from error
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise ModelError(
            f"Could not download {repo} from Hugging Face: {cause.rstrip('.')}. "
            "Check the connection and the disk, then try again; it is needed only once."
        ) from error
