"""Settings: flags, then variables, then the user's config.toml, then the repository's ramble.toml, then defaults."""

import contextlib
import os
import re
import tomllib
from dataclasses import fields
from datetime import time
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from models import Policy
from ramble import zone
from ramble.errors import RambleError, UsageError
from ramble.memory import Memory
from ramble.memory.limits import SETTINGS_BYTES, read_up_to
from ramble.memory.scaffold import FORMAT, SETTINGS
from ramble.process import config_folder, unit_variables
from route import Phrases

# A repository may come from another machine, so it cannot name a command, a server or a path.
TRAVELLING = ("state_ceiling", "keep_discards", "language", "phrases", "timezone", "home_timezone")
FROM_SERVICE = "ramble service install"
RESTIC_REPOSITORY = ("RESTIC_REPOSITORY", "RESTIC_REPOSITORY_FILE")


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _full_path(value: Any) -> Any:
    if value == "":  # As from an unset shell variable, which must not come to mean the current folder.
        raise ValueError("name a folder")
    return Path(value).expanduser().absolute() if isinstance(value, str | Path) else value


def _phrase_lists(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: [one] if isinstance(one, str) else one for key, one in value.items()}


def _language_codes(value: Any) -> Any:
    codes = _lower(value).replace(",", " ").split() if isinstance(value, str) else value
    return () if codes == ["auto"] else codes


def _language_code(value: str) -> str:
    if not re.fullmatch("[a-z]{2,3}", value):
        raise ValueError("use auto, a code such as en, or a list such as en,de")
    return value


def _hours(value: str) -> tuple[time, time]:
    """From when, and until when."""
    with contextlib.suppress(ValueError):
        ends = ("0-0" if value == "none" else value).replace("\N{EN DASH}", "-").split("-")
        start, end = (time(*map(int, one.split(":", 1))) for one in ends)  # type: ignore[arg-type]
        return start, end
    raise ValueError("use none, or two times such as 23:00-08:00")


FullPath = Annotated[Path, BeforeValidator(_full_path)]
Language = Annotated[str, BeforeValidator(_lower), AfterValidator(_language_code)]
Zone = Annotated[str, AfterValidator(zone.checked)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, validate_default=True)

    repo: FullPath = Path("~/ramble")
    inbox: FullPath | None = None
    outbox: FullPath | None = None
    whisper: str | None = None
    language: Annotated[tuple[Language, ...], BeforeValidator(_language_codes)] = ()
    device: Annotated[Literal["auto", "cuda", "cpu"], BeforeValidator(_lower)] = "auto"
    router: Annotated[Literal["auto", "ollama", "embedded"], BeforeValidator(_lower)] = "auto"

    llm: str = Policy.llm
    ollama_host: str | None = None
    llm_context: int = Field(Policy.llm_context, ge=2048)
    unload_others: bool = False
    use_resident_llm: bool = False
    gpu_wait_seconds: float = Field(Policy.gpu_wait_seconds, ge=0)
    idle_seconds: float = Field(Policy.idle_seconds, ge=0)

    state_ceiling: int = Field(40, ge=1)
    keep_discards: bool = True
    phrases: Annotated[Phrases, BeforeValidator(_phrase_lists)] = Phrases()
    timezone: Zone | None = None
    home_timezone: Zone | None = None

    scan_seconds: float = Field(60, ge=1)
    archive: FullPath | None = None
    keep_audio_days: float | None = Field(None, ge=0)
    notify_command: str | None = None
    quiet_hours: Annotated[str, BeforeValidator(_lower), AfterValidator(lambda one: _hours(one) and one)] = (
        "23:00-08:00"
    )

    microphone: str | None = None
    talk_to_inbox: bool = False
    take_limit_minutes: float = Field(60, gt=0)

    sync_after_filing: bool = False
    backup_repository: str | None = None
    backup_password_file: FullPath | None = None

    def memory(self) -> Memory:
        return Memory(self.repo, self.state_ceiling, self.keep_discards, self.outbox)

    def is_quiet_at(self, now: time) -> bool:
        start, end = _hours(self.quiet_hours)
        return start <= now < end if start <= end else not end <= now < start

    @property
    def backs_up(self) -> bool:
        return bool(self.backup_repository or any(map(os.environ.get, RESTIC_REPOSITORY)))

    @property
    def policy(self) -> Policy:
        same_name = self.model_dump(include={field.name for field in fields(Policy)})
        return Policy(**same_name, uses_llm=self.router != "embedded")


def config_path() -> Path:
    return config_folder() / "ramble" / "config.toml"


def variable(key: str) -> str:
    return "OLLAMA_HOST" if key == "ollama_host" else f"RAMBLE_{key.upper()}"


def load(**flags: Any) -> Settings:
    """The settings in force, whose zone becomes local time. A flag of None was not given."""
    return load_with_origins(**flags)[0]


def load_with_origins(**flags: Any) -> tuple[Settings, dict[str, str]]:
    """The same, and where each that is not a default came from."""
    in_file = _read(config_path())
    layers = {str(config_path()): in_file}
    layers |= {variable(key): {key: value} for key in Settings.model_fields if (value := os.environ.get(variable(key)))}
    layers["the command line"] = {key: value for key, value in flags.items() if value is not None}
    own = {key: value for origin, layer in layers.items() for key, value in _checked(layer, origin).items()}

    repo = _enclosing(Settings(**own).repo)
    layers = {FROM_SERVICE: _service_folders(repo, in_file), str(repo / SETTINGS): _travelling(repo)} | layers
    values = {key: value for layer in layers.values() for key, value in layer.items()}
    settings = Settings.model_validate(values | {"repo": repo})
    zone.live_in(settings.timezone, settings.home_timezone)
    return settings, {key: origin for origin, layer in layers.items() for key in layer}


def salvage() -> Settings:
    """The user's settings less any that are wrong, for telling them that something is."""
    given: dict[str, Any] = {}
    with contextlib.suppress(RambleError, OSError):
        given = _read(config_path())
    given |= {key: value for key in Settings.model_fields if (value := os.environ.get(variable(key)))}
    sound: dict[str, Any] = {}
    for key, value in given.items():
        with contextlib.suppress(UsageError):
            sound |= _checked({key: value}, key)
    return Settings(**sound)


def _enclosing(folder: Path) -> Path:
    """A folder inside a repository stands for that repository, as it does with git."""
    for above in (folder, *folder.resolve().parents) if folder.is_dir() else ():
        if (above / SETTINGS).exists():
            return above
        if (above / ".git").exists():
            break
    return folder


def _service_folders(repo: Path, in_file: dict[str, Any]) -> dict[str, Any]:
    """The inbox and outbox that the installed watcher was given, if it files into this repository."""
    given = unit_variables("ramble-watch.service")
    if not (folders := {key: value for key in ("inbox", "outbox") if (value := given.get(variable(key)))}):
        return {}
    its_repo = _full_path(given.get(variable("repo")) or Settings(**in_file).repo)
    return folders if _enclosing(its_repo).resolve() == repo.resolve() else {}


def _travelling(repo: Path) -> dict[str, Any]:
    path = repo / SETTINGS
    values = _read(path)
    written = values.pop("format", FORMAT)
    if not isinstance(written, int):
        raise UsageError(f"{path}: format cannot be {written!r}. It is a number without quotes, such as {FORMAT}.")
    if not 1 <= written <= FORMAT:
        raise RambleError(f"{path} has format {written!r}, and this ramble reads up to {FORMAT}. Upgrade ramble.")
    for key in values.keys() & Settings.model_fields.keys() - set(TRAVELLING):
        raise UsageError(f"{path}: {key} is a setting of one machine. Move it to {config_path()}.")
    return _checked(values, str(path))


def _read(path: Path) -> dict[str, Any]:
    try:
        return _lower_keys(tomllib.loads(re.sub(r"\r\n?", "\n", read_up_to(SETTINGS_BYTES, path).decode("utf-8-sig"))))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not TOML in UTF-8: {error}") from error


def _lower_keys(table: dict[str, Any]) -> dict[str, Any]:
    return {key.lower(): _lower_keys(value) if isinstance(value, dict) else value for key, value in table.items()}


def _checked(values: dict[str, Any], origin: str) -> dict[str, Any]:
    try:
        Settings(**values)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(part for part in first["loc"] if isinstance(part, str))
        if first["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
            raise UsageError(f"{origin}: there is no setting called {key}.") from error
        reason = first["msg"].removeprefix("Value error, ")
        raise UsageError(f"{origin}: {key} cannot be {first['input']!r}: {reason}.") from error
    return values
