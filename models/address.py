"""Reads OLLAMA_HOST the way Ollama does, and tells whether it names this machine."""

import ipaddress
import socket
from contextlib import suppress
from urllib.parse import urlsplit

from models.errors import LlmUnavailable

_EVERYWHERE = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}  # Where a server listens, not where to call.


def server_url(spelling: str) -> str:
    """Without a scheme the port is 11434; with one it is the scheme's."""
    text = spelling.strip().strip("\"'").strip()
    with suppress(ValueError):
        text = f"[{ipaddress.IPv6Address(text)}]"
    try:
        parts = urlsplit(text if "://" in text else f"//{text}")
        port = parts.port or {"": 11434, "http": 80, "https": 443}[parts.scheme]
        host = _EVERYWHERE.get(parts.hostname or "", parts.hostname or "")
        if parts.scheme not in ("", "http", "https") or " " in host or not text.isprintable():
            raise ValueError(text)
    except (KeyError, ValueError):
        raise LlmUnavailable(f"OLLAMA_HOST is {spelling!r}, which is not an address like 127.0.0.1:11434.") from None
    if f".{host.rstrip('.')}".endswith(".ollama.com"):
        raise LlmUnavailable("OLLAMA_HOST names Ollama's cloud. Your words stay on your machines: name one of those.")
    login = parts.netloc[: parts.netloc.rfind("@") + 1]
    host = f"[{host}]" if ":" in host else host
    return f"{parts.scheme or 'http'}://{login}{host}:{port}{parts.path.rstrip('/')}"


def is_this_machine(url: str) -> bool:
    import psutil

    try:
        found = {str(info[4][0]) for info in socket.getaddrinfo(urlsplit(url).hostname, None)}
    except (OSError, UnicodeError):
        return False
    if any(ipaddress.ip_address(address).is_loopback for address in found):
        return True
    return any(each.address in found for addresses in psutil.net_if_addrs().values() for each in addresses)
