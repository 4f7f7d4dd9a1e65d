"""Turns a Transformers Whisper checkpoint (safetensors) into a CTranslate2 model, without PyTorch."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import WhisperSpec
from numpy.typing import NDArray

from models.errors import ModelError

Weights = dict[str, NDArray[np.float16]]


def convert(source: Path, shards: list[str], tokenizer: Path, target: Path) -> None:
    """Stores float16, as OpenAI trained it; CTranslate2 quantises to int8 while loading."""
    try:
        config = json.loads((source / "config.json").read_bytes())
        if (source / "generation_config.json").exists():
            config |= json.loads((source / "generation_config.json").read_bytes())
        spec = WhisperSpec(
            config["encoder_layers"],
            config["encoder_attention_heads"],
            config["decoder_layers"],
            config["decoder_attention_heads"],
        )
        weights = {name: array for shard in shards for name, array in _read(source / shard).items()}
        _fill_encoder(spec.encoder, _under(weights, "encoder"))
        _fill_decoder(spec.decoder, _under(weights, "decoder"))
        spec.decoder.projection.weight = weights.get("proj_out.weight", spec.decoder.embeddings.weight)
        tokens = _tokens(tokenizer, len(spec.decoder.embeddings.weight))
        spec.register_vocabulary(tokens)
        spec.config.suppress_ids = config.get("suppress_tokens") or []
        spec.config.suppress_ids_begin = config.get("begin_suppress_tokens") or []
        spec.config.lang_ids = list(range(tokens.index("<|startoftranscript|>") + 1, tokens.index("<|translate|>")))
        spec.config.alignment_heads = config.get("alignment_heads")
        spec.validate()
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise ModelError(f"{source} is damaged or is not a Whisper model ({type(error).__name__}: {error}).") from error
    spec.optimize("float16")
    spec.save(str(target))


def _read(shard: Path) -> Weights:
    """Maps the file, where the safetensors library would hold two copies of it in memory."""
    content = np.asarray(np.memmap(shard, np.uint8, "r"))
    data_at = 8 + int.from_bytes(content[:8].tobytes(), "little")
    header = json.loads(content[8:data_at].tobytes())
    weights = {}
    for name in header.keys() - {"__metadata__"}:
        tensor = header[name]
        data = content[data_at:][slice(*tensor["data_offsets"])]
        if tensor["dtype"] == "BF16":  # NumPy lacks the type, which is the upper half of a float32.
            array = (data.view("<u2").astype("<u4") << 16).view("<f4")
        else:
            array = data.view({"F16": "<f2", "F32": "<f4"}[tensor["dtype"]])
        weights[name.removeprefix("model.")] = array.astype(np.float16, copy=False).reshape(tensor["shape"])
    return weights


def _under(weights: Weights, scope: str) -> Weights:
    return {name.removeprefix(f"{scope}."): array for name, array in weights.items() if name.startswith(f"{scope}.")}


def _fill_encoder(spec: Any, weights: Weights) -> None:
    _linear(spec.conv1, weights, "conv1")
    _linear(spec.conv2, weights, "conv2")
    _fill_stack(spec, weights)


def _fill_decoder(spec: Any, weights: Weights) -> None:
    spec.embeddings.weight = weights["embed_tokens.weight"]
    _fill_stack(spec, weights)
    for number, layer in enumerate(spec.layer):
        own = _under(weights, f"layers.{number}")
        _norm(layer.attention.layer_norm, own, "encoder_attn_layer_norm")
        _linear(layer.attention.linear[0], own, "encoder_attn.q_proj")
        _linear(layer.attention.linear[1], own, "encoder_attn.k_proj", "encoder_attn.v_proj")
        _linear(layer.attention.linear[2], own, "encoder_attn.out_proj")


def _fill_stack(spec: Any, weights: Weights) -> None:
    """What encoder and decoder have in common."""
    spec.position_encodings.encodings = weights["embed_positions.weight"]
    _norm(spec.layer_norm, weights, "layer_norm")
    for number, layer in enumerate(spec.layer):
        own = _under(weights, f"layers.{number}")
        _norm(layer.self_attention.layer_norm, own, "self_attn_layer_norm")
        _linear(layer.self_attention.linear[0], own, "self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj")
        _linear(layer.self_attention.linear[1], own, "self_attn.out_proj")
        _norm(layer.ffn.layer_norm, own, "final_layer_norm")
        _linear(layer.ffn.linear_0, own, "fc1")
        _linear(layer.ffn.linear_1, own, "fc2")


def _linear(spec: Any, weights: Weights, *names: str) -> None:
    """Several names are fused into one matrix. Whisper's key projections have no bias."""
    parts = [weights[f"{name}.weight"] for name in names]
    biases = [weights.get(f"{name}.bias", np.zeros(len(parts[0]), np.float16)) for name in names]
    spec.weight = np.concatenate(parts) if len(parts) > 1 else parts[0]
    spec.bias = np.concatenate(biases)


def _norm(spec: Any, weights: Weights, name: str) -> None:
    spec.gamma, spec.beta = weights[f"{name}.weight"], weights[f"{name}.bias"]


def _tokens(tokenizer: Path, count: int) -> list[str]:
    """Older tokenizers leave out the timestamps, which end the vocabulary."""
    content = json.loads(tokenizer.read_bytes())
    ids: dict[str, int] = content["model"]["vocab"] | {each["content"]: each["id"] for each in content["added_tokens"]}
    tokens = sorted(ids, key=ids.__getitem__)[:count]
    return tokens + [f"<|{step * 0.02:.2f}|>" for step in range(count - len(tokens))]
