"""What the owner allows ramble to do with the graphics card and with Ollama."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Policy:
    device: str = "auto"
    llm: str = "qwen3:4b-instruct-2507-q4_K_M"
    ollama_host: str | None = None  # None follows OLLAMA_HOST.
    llm_context: int = 4096
    uses_llm: bool = True
    unload_others: bool = False
    use_resident_llm: bool = False
    gpu_wait_seconds: float = 60
    idle_seconds: float = 300
