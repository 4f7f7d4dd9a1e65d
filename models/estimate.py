"""How much of a card a model needs, from its shape."""

import math
from collections.abc import Mapping
from typing import Any

from models.shape import Shape
from models.snapshot import CUDA_CONTEXT_MIB, MIB

COMPUTE_TYPES = ("float16", "int8_float16", "int8_float32")
WORKSPACE_MIB = 160
LLM_GRAPH_MIB = 300  # Ollama counts this in the size it reports for a loaded model.
LLM_MARGIN_MIB = 1024  # It leaves this much free besides (457 before Ollama 0.30).
LLM_EVICTS_ABOVE = 0.8  # Of the free memory. For a larger model it evicts the others.
AUDIO_FRAMES = 1500
BEAM, BEAM_TOKENS = 5, 254  # Each beam has a cache of its own; the length is fitted to large-v3's measured peak.


def loaded_mib(shape: Shape, compute_type: str) -> int:
    return CUDA_CONTEXT_MIB + shape.parameters * (2 if compute_type == "float16" else 1) // MIB


def whisper_mib(shape: Shape, compute_type: str, batch: int) -> int:
    """The peak."""
    return loaded_mib(shape, compute_type) + working_mib(shape, compute_type, batch)


def working_mib(shape: Shape, compute_type: str, batch: int) -> int:
    """The encoder frees its attention before the decoder fills its caches, so the larger one counts."""
    copies = 12 if compute_type == "float16" else 16  # Of the activations; fitted to turbo's measured peaks.
    encoder = shape.heads * AUDIO_FRAMES**2 + copies * AUDIO_FRAMES * shape.width
    decoder = 2 * shape.decoder_layers * (AUDIO_FRAMES + BEAM * BEAM_TOKENS) * shape.width
    window_bytes = max(encoder, decoder) * (4 if compute_type.endswith("float32") else 2)
    return WORKSPACE_MIB + math.ceil(batch * window_bytes / MIB)


def kv_bytes_per_token(facts: Mapping[str, Any]) -> int:
    """`facts` is Ollama's model_info without the architecture's prefix. Hybrids list their heads layer by layer."""
    heads = facts.get("attention.head_count") or 1
    heads = max(heads) if isinstance(heads, list) else heads
    kv_heads = facts.get("attention.head_count_kv") or heads
    all_kv_heads = sum(kv_heads) if isinstance(kv_heads, list) else kv_heads * facts.get("block_count", 0)
    usual = facts.get("embedding_length", 0) // heads
    lengths = (facts.get("attention.key_length") or usual) + (facts.get("attention.value_length") or usual)
    return int(all_kv_heads * lengths * 2)
