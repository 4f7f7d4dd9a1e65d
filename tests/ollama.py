"""Two Ollamas for tests: a real server with a very small model, and a scriptable imitation.

Import the fixture you need: `from tests.ollama import fake_ollama, ollama_server  # noqa: F401`.
"""

import json
import math
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import pytest
from filelock import FileLock

from route.prompt import Kind
from route.self_test import cases

MIB = 2**20
MODELFILE = '''FROM .
TEMPLATE """{{- range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
PARAMETER stop <|im_end|>
PARAMETER num_thread 1
'''


@dataclass
class RealOllama:
    host: str
    pid: int
    model: str = "smol:latest"

    def call(self, path, **body):
        """What another program on the machine would send."""
        method = "POST" if body else "GET"
        reply = httpx.request(method, f"http://{self.host}{path}", json=body or None, trust_env=False, timeout=300)
        reply.raise_for_status()
        return reply.json() if reply.content else None

    def loaded(self):
        return {model["name"]: model for model in self.call("/api/ps")["models"]}

    def unload_all(self):
        while loaded := self.loaded():
            for name in loaded:
                self.call("/api/generate", model=name, keep_alive=0)
            time.sleep(0.1)


@contextmanager
def _serve(ollama, home, models):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{probe.getsockname()[1]}"
    variables = {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "OLLAMA_HOST": host,
        "OLLAMA_MODELS": str(models),
        "OLLAMA_NO_CLOUD": "1",
        "CUDA_VISIBLE_DEVICES": "-1",
    }
    log = home / "ollama.log"
    with log.open("wb") as output:
        process = subprocess.Popen([ollama, "serve"], env=variables, stdout=output, stderr=output, process_group=0)
    try:
        server, deadline = RealOllama(host, process.pid), time.monotonic() + 120
        while b"Listening on" not in log.read_bytes():
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.05)
        server.call("/api/version")
        yield server, variables
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # The group holds its runners.
        process.wait()


def _imported_models(ollama):
    """SmolLM2 tests plumbing, not judgment. Importing it takes a while, so it is done once."""
    from huggingface_hub import snapshot_download

    models = Path(os.environ["XDG_CACHE_HOME"]) / "ollama-smol"
    models.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{models}.lock"), tempfile.TemporaryDirectory(dir=models.parent) as folder:
        if not models.exists():
            home, source = Path(folder), Path(folder) / "smol"
            files = ["*config.json", "model.safetensors", "tokenizer.json", "special_tokens_map.json"]
            snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", local_dir=source, allow_patterns=files)
            (source / "Modelfile").write_text(MODELFILE)
            with _serve(ollama, home, home / "models") as (_, variables):
                subprocess.run([ollama, "create", "smol"], cwd=source, env=variables, check=True, capture_output=True)
            (home / "models").rename(models)
    return models


@pytest.fixture(scope="module")
def ollama_server(program, tmp_path_factory):
    """A real server on a free port: `.host`, `.model`, `.call(path, **body)`, `.loaded()`, `.unload_all()`."""
    ollama, home = program("ollama"), tmp_path_factory.mktemp("ollama")
    shutil.copytree(_imported_models(ollama), home / "models", copy_function=os.symlink)
    with _serve(ollama, home, home / "models") as (server, _):
        yield server


@dataclass
class Raw:
    """A reply given as it is, in place of a model's answer."""

    body: object
    status: int = 200
    headers: tuple = ()


@dataclass
class Yes:
    """A one-word answer, with log-probabilities that give yes this chance."""

    chance: float

    def reply(self):
        spellings = {"Yes": 0.7 * self.chance, " yes": 0.3 * self.chance, "No": 1 - self.chance}
        tokens = [{"token": token, "logprob": math.log(chance)} for token, chance in spellings.items()]
        first = max(tokens, key=lambda token: token["logprob"])
        return {"response": first["token"], "done_reason": "length", "logprobs": [first | {"top_logprobs": tokens}]}


SELF_TEST = {str(question): (kind, yes) for kind in Kind for question, yes in cases(kind)}


class FakeOllama:
    """Keeps track of what is loaded, as Ollama does, and answers prompts from a script.

    `replies` are used in turn, then `answer(request)` is asked. A reply is the model's text (str), a value for it
    to answer in JSON, a `Yes` or a `Raw`.
    Paths in `hangs` never answer, and those in `broken` give that `Raw`.
    `prompts` holds the requests that carried a prompt, and `requests` every (path, body).
    """

    model = "qwen3:4b-instruct-2507-q4_K_M"

    def __init__(self):
        self.host = ""
        self.replies = []
        self.answer = lambda request: Raw({"error": "the test scripted no reply"}, 500)
        self.hangs, self.broken = set(), {}
        self.prompts, self.requests, self.headers = [], [], []
        self.installed, self.loaded = {}, {}
        self.gpu_share = lambda name: 0.0  # How much of a model the next load puts on a card.
        self.closing = threading.Event()
        self.install(self.model)

    def install(self, name, mib=2382, capabilities=("completion",), **extra):
        self.installed[name] = {"name": name, "size": mib * MIB, "digest": name, "capabilities": capabilities, **extra}

    def pass_self_test(self, then, yes=Yes(0.99), no=Yes(0.01), but=()):  # noqa: B008
        """Answers it rightly, but for these kinds, and any other prompt with `then(prompt)`."""

        def answer(request):
            if request["prompt"] not in SELF_TEST:
                return then(request["prompt"])
            kind, right = SELF_TEST[request["prompt"]]
            return yes if right or kind in but else no

        self.answer = answer

    @property
    def questions(self):
        """The prompts that were no part of the self-test."""
        return [request["prompt"] for request in self.prompts if request["prompt"] not in SELF_TEST]

    def load(self, name, keep_alive=300, context=4096, gpu_share=1.0):
        size = self.installed[name]["size"] + context * 147456 + 300 * MIB
        self.loaded[name] = {"name": name, "size": size, "size_vram": int(size * gpu_share), "context_length": context}
        self._keep(name, keep_alive)

    def _keep(self, name, seconds):
        expiry = datetime.now(UTC) + timedelta(seconds=seconds if seconds >= 0 else 9e9)
        self.loaded[name] |= {"keep_alive": seconds, "expires_at": expiry.isoformat()}

    def respond(self, path, body):
        self.requests.append((path, body))
        if path in self.hangs or "*" in self.hangs:
            self.closing.wait()
        if path in self.broken:
            return self.broken[path]
        if path == "/api/version":
            return Raw({"version": "0.24.0"})
        if path in ("/api/tags", "/api/ps"):
            return Raw({"models": list((self.loaded if path == "/api/ps" else self.installed).values())})
        if body.get("model") not in self.installed:
            return Raw({"error": f"model '{body.get('model')}' not found"}, 404)
        return self._show(body["model"], body) if path == "/api/show" else self._generate(body["model"], body)

    def _show(self, name, body):
        facts = {"block_count": 36, "context_length": 262144, "embedding_length": 2560, "attention.head_count": 32}
        facts |= {"attention.head_count_kv": 8, "attention.key_length": 128, "attention.value_length": 128}
        if layers := self.installed[name].get("kv_heads"):
            facts["attention.head_count_kv"] = layers if body.get("verbose") else []
        info = {"general.architecture": "qwen3"} | {f"qwen3.{key}": value for key, value in facts.items()}
        return Raw({"model_info": info, "capabilities": self.installed[name]["capabilities"]})

    def _generate(self, name, body):
        options = body.get("options", {})
        if body.get("keep_alive") == 0:
            self.loaded.pop(name, None)
            return Raw({"response": "", "done": True, "done_reason": "unload"})
        if name not in self.loaded or self.loaded[name]["context_length"] != options.get("num_ctx", 4096):
            share = 0.0 if options.get("num_gpu") == 0 else self.gpu_share(name)
            self.load(name, context=options.get("num_ctx", 4096), gpu_share=share)
        self._keep(name, body.get("keep_alive", self.loaded[name]["keep_alive"]))
        if not body.get("prompt"):
            return Raw({"response": "", "done": True, "done_reason": "load"})
        self.prompts.append(body)
        tokens = len(body.get("system", "") + body["prompt"]) // 4
        if tokens >= options.get("num_ctx", 4096):
            return Raw({"error": "the input length exceeds the context length"}, 400)
        reply = self.replies.pop(0) if self.replies else self.answer(body)
        if isinstance(reply, Raw):
            return reply
        if isinstance(reply, Yes):
            return Raw(reply.reply())
        text = reply if isinstance(reply, str) else json.dumps(reply)
        return Raw({"response": text, "done": True, "done_reason": "stop", "prompt_eval_count": tokens})


@contextmanager
def serve_fake():
    fake = FakeOllama()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            fake.headers.append(self.headers)
            reply = fake.respond(
                self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
            )
            content = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
            with suppress(OSError):  # The client may have given up.
                self.send_response(reply.status)
                for header in (("Content-Length", len(content)), *reply.headers):
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(content)

        do_GET = do_POST

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        fake.host = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield fake
        finally:
            fake.closing.set()
            server.shutdown()


@pytest.fixture
def fake_ollama(monkeypatch):
    """A `FakeOllama` on a loopback port, which OLLAMA_HOST names. It has ramble's default model."""
    with serve_fake() as fake:
        monkeypatch.setenv("OLLAMA_HOST", fake.host)
        yield fake
