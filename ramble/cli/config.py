import json as json_text
import re

from ramble.cli.options import Flags, Json, with_flags
from ramble.output import say, say_json


@with_flags
def config(flags: Flags, json: Json = False) -> None:
    """Show each setting, and where it came from."""
    from ramble.config import config_path, load_with_origins

    settings, origins = load_with_origins(**flags.given)
    values = settings.model_dump(mode="json") | {"language": ",".join(settings.language) or "auto"}
    if not json:
        say(f"# Your settings go in {config_path()}{'' if config_path().exists() else ', which is not there yet'}.")
    for key, value in values.items():
        if key in ("backup_repository", "ollama_host") and value:
            value = re.sub(r"(//[^/:]*:).*@", r"\1***@", value)  # This is what people paste when they ask for help.
        origin = origins.get(key, "default")
        if json:
            say_json({"key": key, "value": value, "from": origin})
            continue
        parts = {f"{key}.{name}": part for name, part in value.items()} if isinstance(value, dict) else {key: value}
        for name, part in parts.items():
            row = f"# {name} is not set" if part is None else f"{name} = {json_text.dumps(part, ensure_ascii=False)}"
            say(row if part is None else f"{row:<48}  # {origin}")
