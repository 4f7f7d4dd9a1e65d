"""Ollama's HTTP interface: every call has a deadline, and none can carry words to another server.

The JSON is posted directly, because the official client cannot forbid truncation and hides `remote_host`.
"""

import os
import re
import ssl
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import Any

import httpx

from models.address import is_this_machine, server_url
from models.errors import LlmUnavailable, PromptTooLong, ServerFault
from models.estimate import kv_bytes_per_token
from models.snapshot import MIB, Resident

QUICK_S = 6.0  # For calls that involve no model.
PULSE_S = 2.0  # How often a long call checks that the server still answers.
SILENCE_S = 600.0  # After a missed deadline, calls fail at once for this long.


@dataclass(frozen=True)
class Installed:
    name: str
    weights: str
    weights_mib: int
    kv_bytes_per_token: int
    longest_context: int | None
    chats: bool


class Ollama:
    def __init__(self, host: str | None, model: str) -> None:
        self._advice = f"Install it (ollama.com), start it (ollama serve), then: ollama pull {model}"
        self.url = server_url(host or os.environ.get("OLLAMA_HOST", ""))
        self.address = re.sub(r"//.*@", "//", self.url)  # Without a password, for messages.
        self._silence, self._silent_until = "", 0.0
        self._described: dict[tuple[str, str], Installed] = {}
        # A proxy from the environment or a redirect would receive the prompts.
        self._client = httpx.Client(trust_env=False, follow_redirects=False, verify=ssl.create_default_context())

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
            tags = self.call("/api/tags")["models"] or []
            tag = next((tag for tag in tags if _full_name(tag["name"]) == _full_name(name)), None)
            if tag is None:
                raise LlmUnavailable(f"Ollama does not have {name}. To get it: ollama pull {name}", absent=True)
            if tag.get("remote_host") or tag.get("remote_model"):
                raise cloud
            return self._describe(tag)

    def residents(self) -> tuple[Resident, ...]:
        with self._understanding():
            response = self._send("/api/ps", None, QUICK_S)
            date = response.headers.get("date")  # Another host's clock may be off.
            now = parsedate_to_datetime(date) if date and not self.is_local else datetime.now(UTC)
            return tuple(self._resident(model, now) for model in self._parse(response)["models"] or [])

    def unload(self, name: str, deadline_s: float) -> bool:
        """Ollama says yes at once, but lets other clients' requests finish first. True once the model is gone."""
        self.call("/api/generate", {"model": name, "keep_alive": 0, "stream": False})
        end = time.monotonic() + deadline_s
        while any(each.name == name for each in self.residents()):
            if time.monotonic() > end:
                return False
            time.sleep(0.1)
        return True

    def call(self, path: str, body: dict[str, Any] | None = None, deadline_s: float | None = None) -> dict[str, Any]:
        return self._parse(self._send(path, body, deadline_s or QUICK_S))

    def _describe(self, tag: dict[str, Any]) -> Installed:
        key = (tag["name"], tag.get("digest", ""))
        if key not in self._described:
            shown = self.call("/api/show", {"model": tag["name"]})
            if any(".attention." in name and not value for name, value in (shown.get("model_info") or {}).items()):
                shown = self.call("/api/show", {"model": tag["name"], "verbose": True})  # Only this has long lists.
            info = shown.get("model_info") or {}
            facts = {name.removeprefix(f"{info.get('general.architecture')}."): value for name, value in info.items()}
            blob = re.search(r"^FROM .*(sha256-\w+)", shown.get("modelfile", ""), re.MULTILINE)
            self._described[key] = Installed(
                name=tag["name"],
                weights=blob[1] if blob else tag["name"],
                weights_mib=0,
                kv_bytes_per_token=kv_bytes_per_token(facts),
                longest_context=facts.get("context_length"),
                chats="completion" in shown.get("capabilities", ["completion"]),
            )
        return replace(self._described[key], weights_mib=tag.get("size", 0) // MIB)

    def _resident(self, model: dict[str, Any], now: datetime) -> Resident:
        expiry = datetime.fromisoformat(model["expires_at"]) if "expires_at" in model else now
        resident = Resident(
            name=model["name"],
            size_mib=model.get("size", 0) // MIB,
            vram_mib=model.get("size_vram", 0) // MIB,
            context=model.get("context_length", 0),
            expires_in_s=(expiry - now).total_seconds(),
            chats=False,
        )
        with suppress(LlmUnavailable):  # It may have been deleted since it was loaded.
            described = self._describe(model)
            resident = replace(resident, chats=described.chats, weights=described.weights)
        return resident

    def _send(self, path: str, body: dict[str, Any] | None, deadline_s: float) -> httpx.Response:
        """In a thread, because httpx limits each read but not the whole of a reply that trickles in."""
        if time.monotonic() < self._silent_until:
            raise LlmUnavailable(self._silence)
        reply: Future[httpx.Response] = Future()

        def request() -> None:
            try:
                method = "POST" if body else "GET"
                reply.set_result(self._client.request(method, self.url + path, json=body, timeout=deadline_s + 1))
            except Exception as error:
                reply.set_exception(error)

        threading.Thread(target=request, daemon=True).start()
        end = time.monotonic() + deadline_s
        while not wait([reply], min(PULSE_S, end - time.monotonic())).done and time.monotonic() < end:
            if deadline_s > QUICK_S:  # A cold load is slow, but a server that is loading still answers.
                self._send("/api/version", None, QUICK_S)
        if not reply.done() or isinstance(reply.exception(), httpx.TimeoutException):
            self._silent_until = time.monotonic() + SILENCE_S
            self._silence = f"Ollama at {self.address} did not answer within {deadline_s:.0f} s. Restart it."
            raise LlmUnavailable(self._silence)
        try:
            return reply.result()
        except httpx.ConnectError as error:
            if "SSL" in str(error):
                raise LlmUnavailable(f"Ollama at {self.address} is not trusted: {_one_line(error)}") from error
            raise LlmUnavailable(f"Ollama is not running at {self.address}. {self._advice}", absent=True) from error
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise LlmUnavailable(f"The call to Ollama at {self.address} failed: {_one_line(error)}") from error

    def _parse(self, response: httpx.Response) -> dict[str, Any]:
        try:
            reply = {**response.json()}
        except (ValueError, TypeError):
            reply = {"error": "its reply is not Ollama's JSON"}
        if response.is_success and "error" not in reply:
            return reply
        cause = _one_line(reply.get("error", "no cause given"))
        message = f"Ollama at {self.address} failed (HTTP {response.status_code}): {cause}."
        if response.status_code == 400 and "context" in cause:
            raise PromptTooLong(message)
        if response.is_server_error:
            raise ServerFault(f"{message} Its log says more; restarting it often helps.")
        raise LlmUnavailable(message)

    @contextmanager
    def _understanding(self) -> Iterator[None]:
        try:
            yield
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise LlmUnavailable(f"The server at {self.address} does not answer as Ollama does.") from error


def _full_name(name: str) -> str:
    name = name.strip().lower().removeprefix("registry.ollama.ai/").removeprefix("library/")
    return name if ":" in name.rpartition("/")[2] else f"{name}:latest"


def _one_line(cause: object) -> str:
    return " ".join("".join(each if each.isprintable() else " " for each in str(cause)[:300]).split()).rstrip(".")
