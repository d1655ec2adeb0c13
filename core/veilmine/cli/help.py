"""Help as plain text, in sections. Loading Rich to draw it in boxes would take a third of its time."""

import inspect
from typing import Any

import typer
from typer.core import TyperCommand


class _Sectioned(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for parameter in self.get_params(ctx):
            if line := parameter.get_help_record(ctx):
                title = getattr(parameter, "rich_help_panel", None) or f"{parameter.param_type_name.title()}s"
                sections.setdefault(title, []).append(line)
        for title, lines in sections.items():
            if lines:
                with formatter.section(title):
                    formatter.write_dl(lines, col_max=24)


def with_plain_help(app: typer.Typer) -> typer.Typer:
    app.rich_markup_mode = None
    for command in app.registered_commands:
        command.cls = _Sectioned
        # Or the list of commands would cut each summary short.
        command.short_help = (inspect.getdoc(command.callback) or "").partition("\n\n")[0]
    for group in app.registered_groups:
        if group.typer_instance:
            with_plain_help(group.typer_instance)
    return app
