"""`--help` as other programs print it: plain text, no Python types, and commands under their headings."""

import inspect
from collections import defaultdict
from typing import Any

import typer
from typer.core import TyperArgument, TyperCommand, TyperGroup


def use_plain_help(app: typer.Typer) -> None:
    """For this group of commands, and those inside it."""
    app.info.cls = _Group
    for command in app.registered_commands:
        command.cls = _Command
    for group in app.registered_groups:
        if group.typer_instance:
            use_plain_help(group.typer_instance)


def _label(parameter: Any) -> str:
    value: str = (parameter.metavar or parameter.name.upper()).strip("[].")
    if isinstance(parameter, TyperArgument):
        return value + ("" if parameter.nargs == 1 else "...")
    names = ", ".join([*parameter.opts, *parameter.secondary_opts])
    return names if parameter.is_flag else f"{names} {value}"


class _Command(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = [one for one in self.params if isinstance(one, TyperArgument)]
        return ["[OPTIONS]", *(_label(one) if one.required else f"[{_label(one)}]" for one in arguments)]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        _write_sections(formatter, [], self.get_params(ctx))


class _Group(TyperGroup):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        _write_sections(formatter, list(self.commands.values()), self.get_params(ctx))


def _write_sections(formatter: Any, commands: list[Any], parameters: list[Any]) -> None:
    sections: dict[str, list[tuple[str, str]]] = defaultdict(list)

    def add(row: Any, usual: str, label: str, text: str) -> None:
        if not row.hidden:
            sections[row.rich_help_panel if isinstance(row.rich_help_panel, str) else usual].append((label, text))

    for command in commands:
        add(command, "Commands", command.name.ljust(10), inspect.cleandoc(command.help or "").partition("\n\n")[0])
    for one in sorted(parameters, key=lambda one: bool(one.rich_help_panel)):
        default = f" Default: {one.default}." if type(one.default) in (int, float, str) and one.default else ""
        add(
            one, "Arguments" if isinstance(one, TyperArgument) else "Options", _label(one), f"{one.help or ''}{default}"
        )
    for title, rows in sections.items():
        with formatter.section(title):
            formatter.write_dl(rows)
