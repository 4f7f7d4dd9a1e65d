"""What ramble asks of Ollama, through the official package where that is safe.

Three calls are posted directly and then read with its types, because its client cannot forbid truncation, cannot ask
for the verbose description, and hides that a model is in the cloud.
"""

import importlib
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import httpx

from models.address import is_this_machine, server_url
from models.connection import Connection
from models.errors import LlmUnavailable
from models.estimate import kv_bytes_per_token
from models.snapshot import MIB, Resident

if TYPE_CHECKING:
    from ollama import Client, GenerateResponse, ProcessResponse


@dataclass(frozen=True)
class Installed:
    name: str
    digest: str
    weights: str
    weights_mib: int
    kv_bytes_per_token: int
    longest_context: int | None
    chats: bool


class Ollama:
    def __init__(self, host: str | None, model: str) -> None:
        self.url = server_url(host or os.environ.get("OLLAMA_HOST", ""))
        advice = f"Install it (ollama.com), start it (ollama serve), then: ollama pull {model}"
        self._connection = Connection(self.url, advice)
        self.address = self._connection.address
        self._described: dict[tuple[str, str], Installed] = {}
        # A proxy from the environment would receive the prompts.
        self._settings: dict[str, Any] = {"transport": self._connection, "trust_env": False, "timeout": None}
        self._direct = httpx.Client(**self._settings)

    @cached_property
    def _client(self) -> "Client":
        client: Client = _package().Client(self.address, follow_redirects=False, **self._settings)
        return client

    @cached_property
    def is_local(self) -> bool:
        return is_this_machine(self.url)

    def installed(self, name: str) -> Installed:
        """Refuses a model that Ollama would run on somebody else's computer."""
        cloud = LlmUnavailable(
            f"{name} is a cloud model, and your words stay on your machines. Set RAMBLE_LLM to a local model."
        )
        if name.strip().lower().endswith((":cloud", "-cloud")):
            raise cloud
        with self._understanding():
            tags = self._direct.get(f"{self.address}/api/tags").json()["models"] or []
            tag = next((tag for tag in tags if _full_name(tag["name"]) == _full_name(name)), None)
            if tag is None:
                raise LlmUnavailable(f"Ollama does not have {name}. To get it: ollama pull {name}", absent=True)
            if tag.get("remote_host") or tag.get("remote_model"):
                raise cloud
            described = self._describe(tag["name"], tag.get("digest", ""))
            return replace(described, weights_mib=tag.get("size", 0) // MIB)

    def residents(self) -> tuple[Resident, ...]:
        with self._understanding():
            loaded, date = self._client.ps().models, self._connection.date
            now = parsedate_to_datetime(date) if date and not self.is_local else datetime.now(UTC)  # Clocks differ.
            return tuple(self._resident(model, now) for model in loaded)

    def unload(self, name: str, deadline_s: float) -> bool:
        """Ollama says yes at once, but lets other clients' requests finish first. True once the model is gone."""
        with self._understanding():
            self._client.generate(name, keep_alive=0)
        end = time.monotonic() + deadline_s
        while any(each.name == name for each in self.residents()):
            if time.monotonic() > end:
                return False
            time.sleep(0.1)
        return True

    def generate(self, request: dict[str, Any], deadline_s: float) -> "GenerateResponse":
        """Not /api/chat, which drops the schema for some models when thinking is off.

        `shift` is never sent: from Ollama 0.30, one that differs from the loaded model's reloads it.
        """
        body = {**request, "stream": False, "truncate": False}
        with self._understanding():
            posted = self._direct.post(f"{self.address}/api/generate", json=body, timeout=deadline_s)
            reply: GenerateResponse = _package().GenerateResponse(**posted.json())
            return reply

    def _describe(self, name: str, digest: str) -> Installed:
        if (name, digest) not in self._described:
            shown = self._client.show(name)
            if any(".attention." in key and not value for key, value in (shown.modelinfo or {}).items()):
                # Only the verbose form has the values for each layer.
                posted = self._direct.post(f"{self.address}/api/show", json={"model": name, "verbose": True})
                shown = _package().ShowResponse(**posted.json())
            info = shown.modelinfo or {}
            facts = {key.removeprefix(f"{info.get('general.architecture')}."): value for key, value in info.items()}
            blob = re.search(r"^FROM .*(sha256-\w+)", shown.modelfile or "", re.MULTILINE)
            self._described[name, digest] = Installed(
                name=name,
                digest=digest or name,
                weights=blob[1] if blob else name,
                weights_mib=0,
                kv_bytes_per_token=kv_bytes_per_token(facts),
                longest_context=facts.get("context_length"),
                chats=shown.capabilities is None or "completion" in shown.capabilities,
            )
        return self._described[name, digest]

    def _resident(self, model: "ProcessResponse.Model", now: datetime) -> Resident:
        if not (name := model.name or model.model):
            raise ValueError("a model without a name")
        resident = Resident(
            name=name,
            size_mib=(model.size or 0) // MIB,
            vram_mib=(model.size_vram or 0) // MIB,
            context=model.context_length or 0,
            expires_in_s=((model.expires_at or now) - now).total_seconds(),
            chats=False,
        )
        with suppress(LlmUnavailable):  # It may have been deleted since it was loaded.
            described = self._describe(name, model.digest or "")
            resident = replace(resident, chats=described.chats, weights=described.weights)
        return resident

    @contextmanager
    def _understanding(self) -> Iterator[None]:
        try:
            yield
        except (AttributeError, KeyError, TypeError, ValueError, httpx.InvalidURL) as error:
            raise LlmUnavailable(f"The server at {self.address} does not answer as Ollama does.") from error


def _full_name(name: str) -> str:
    name = name.strip().lower().removeprefix("registry.ollama.ai/").removeprefix("library/")
    return name if ":" in name.rpartition("/")[2] else f"{name}:latest"


@cache
def _package() -> Any:
    """Importing it takes a while, and builds a client, which fails on an IPv6 or quoted host, or on a SOCKS proxy."""
    read = [name for name in os.environ if name in ("OLLAMA_HOST", "SSL_CERT_FILE") or name.lower().endswith("_proxy")]
    hidden = {name: os.environ.pop(name) for name in read}
    try:
        return importlib.import_module("ollama")
    finally:
        os.environ.update(hidden)
