"""The line to an Ollama server: every call has a deadline, and a failure is one plain message."""

import re
import ssl
import threading
import time
from concurrent.futures import Future, wait
from urllib.parse import unquote, urlsplit

import httpx

from models.errors import LlmUnavailable, PromptTooLong, ServerFault

QUICK_S = 6.0  # For calls that involve no model.
PULSE_S = 2.0  # How often a long call checks that the server still answers.
SILENCE_S = 600.0  # After a missed deadline, calls fail at once for this long.


class Connection(httpx.BaseTransport):
    """Returns only replies that are Ollama's JSON and no error, so a redirect is never followed."""

    def __init__(self, url: str, advice: str) -> None:
        self._login = urlsplit(url)
        self.address = re.sub(r"//.*@", "//", url)  # Without a password.
        self.date: str | None = None  # By the server's clock, at its last reply.
        self._advice = advice
        self._silence, self._silent_until = "", 0.0
        self._http = httpx.HTTPTransport(verify=ssl.create_default_context(), trust_env=False)

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        # The official client sends OLLAMA_API_KEY to any host, and drops the password in an address.
        request.headers.pop("authorization", None)
        if self._login.username is not None:
            login = unquote(self._login.username), unquote(self._login.password or "")
            request = next(httpx.BasicAuth(*login).auth_flow(request))
        response = self._send(request, request.extensions["timeout"]["read"] or QUICK_S)
        self.date = response.headers.get("date")
        try:
            reply = {**response.json()}
        except (ValueError, TypeError):
            reply = {"error": "its reply is not Ollama's JSON"}
        if response.is_success and "error" not in reply:
            return response
        cause = _one_line(reply.get("error", "no cause given"))
        message = f"Ollama at {self.address} failed (HTTP {response.status_code}): {cause}."
        if response.status_code == 400 and "context" in cause:
            raise PromptTooLong(message)
        if response.is_server_error:
            raise ServerFault(f"{message} Its log says more; restarting it often helps.")
        raise LlmUnavailable(message)

    def _send(self, request: httpx.Request, deadline_s: float) -> httpx.Response:
        """In a thread, because httpx limits each read but not the whole of a reply that trickles in."""
        if time.monotonic() < self._silent_until:
            raise LlmUnavailable(self._silence)
        request.extensions["timeout"] = httpx.Timeout(deadline_s + 1).as_dict()
        reply: Future[httpx.Response] = Future()

        def fetch() -> None:
            try:
                response = self._http.handle_request(request)
                response.read()
                reply.set_result(response)
            except Exception as error:
                reply.set_exception(error)

        threading.Thread(target=fetch, daemon=True).start()
        end = time.monotonic() + deadline_s
        while not wait([reply], min(PULSE_S, end - time.monotonic())).done and time.monotonic() < end:
            if deadline_s > QUICK_S:  # A cold load is slow, but a server that is loading still answers.
                self._send(httpx.Request("GET", f"{self.address}/api/version"), QUICK_S)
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
        except (httpx.HTTPError, UnicodeError) as error:
            raise LlmUnavailable(f"The call to Ollama at {self.address} failed: {_one_line(error)}") from error


def _one_line(cause: object) -> str:
    return " ".join("".join(each if each.isprintable() else " " for each in str(cause)[:300]).split()).rstrip(".")
