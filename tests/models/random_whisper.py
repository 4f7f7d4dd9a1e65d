"""Writes a Whisper checkpoint of any shape with random weights: true for conversion, not for words."""

import json
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from models.shape import Shape


def random_weights(shape: Shape) -> dict[str, np.ndarray]:
    """Named as Transformers names them."""
    width = shape.width
    layers = {"encoder.conv1": (width, shape.mel_bins, 3), "encoder.conv2": (width, width, 3)}
    for side, count in (("encoder", shape.encoder_layers), ("decoder", shape.decoder_layers)):
        layers[f"{side}.layer_norm"] = (width,)
        for scope in (f"{side}.layers.{number}" for number in range(count)):
            layers |= {f"{scope}.fc1": (4 * width, width), f"{scope}.fc2": (width, 4 * width)}
            layers[f"{scope}.final_layer_norm"] = (width,)
            for attention in ["self_attn", "encoder_attn"] if side == "decoder" else ["self_attn"]:
                layers[f"{scope}.{attention}_layer_norm"] = (width,)
                layers |= {f"{scope}.{attention}.{part}_proj": (width, width) for part in ("q", "k", "v", "out")}
    sizes = {f"{name}.weight": size for name, size in layers.items()}
    sizes |= {f"{name}.bias": size[:1] for name, size in layers.items() if not name.endswith("k_proj")}
    sizes |= {"encoder.embed_positions.weight": (1500, width), "decoder.embed_positions.weight": (448, width)}
    sizes["decoder.embed_tokens.weight"] = (shape.vocabulary, width)
    generator = np.random.default_rng(0)
    return {
        f"model.{name}": (generator.standard_normal(size, np.float32) * 0.02 + ("norm.weight" in name)).astype("<f2")
        for name, size in sizes.items()
    }


def write_checkpoint(folder: Path, shape: Shape, tiny_tokenizer: Path) -> Path:
    """With large-v3's vocabulary, which is tiny's with Cantonese added to the languages."""
    folder.mkdir(parents=True)
    save_file(random_weights(shape), folder / "model.safetensors")
    tokenizer = json.loads(tiny_tokenizer.read_bytes())
    added = tokenizer["added_tokens"]
    place = [token["content"] for token in added].index("<|translate|>")
    moved = [token | {"id": token["id"] + 1} for token in added[place:]]
    tokenizer["added_tokens"] = [*added[:place], added[place] | {"content": "<|yue|>"}, *moved]
    config = {"encoder_layers": shape.encoder_layers, "decoder_layers": shape.decoder_layers}
    config |= {"encoder_attention_heads": shape.heads, "decoder_attention_heads": shape.heads}
    generation = {"alignment_heads": [[shape.decoder_layers - 1, 0]], "begin_suppress_tokens": [220, 50257]}
    for name, content in {"tokenizer": tokenizer, "config": config, "generation_config": generation}.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    return folder
