"""The `veilmine` command: gathers the subcommands, and turns failures into one message and an exit code."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Iterator
from importlib import import_module
from types import FrameType
from typing import Annotated

import typer

from veilmine.cli.help import with_plain_help
from veilmine.errors import InputError, VeilmineError


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"veilmine {version('veilmine')}")
        raise typer.Exit


def _root(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Mine association rules across hospitals without pooling their data, then hide the sensitive ones."""


def _command_sets() -> Iterator[typer.Typer]:
    for module in ("mine", "hide", "algorithms", "records", "join", "schema"):
        yield import_module(f"veilmine.cli.{module}").commands
    from importlib.metadata import entry_points

    for entry in entry_points(group="veilmine.commands"):
        yield entry.load()


def build_app(asked: str | None = None) -> typer.Typer:
    """Stops loading commands once it has the one that was asked for."""
    # Typer's own tracebacks can print local variables, which here hold rows and keys.
    app = typer.Typer(
        callback=_root, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )
    for commands in _command_sets():
        app.add_typer(commands)
        if any(
            command.callback and command.callback.__name__ == asked
            for command in commands.registered_commands
        ):
            break
    return with_plain_help(app)


def _interrupt(_: int, frame: FrameType | None) -> None:
    """Whatever Ctrl-C would do now. A background job ignores that, and must still stop."""
    current = signal.getsignal(signal.SIGINT)
    (current if callable(current) else signal.default_int_handler)(signal.SIGINT, frame)


def main() -> None:
    # Unwind on SIGTERM as on Ctrl-C, so that child processes and staged files are cleaned up.
    signal.signal(signal.SIGTERM, _interrupt)
    # gRPC's own log would add noise to every plain message.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    # Nothing here multiplies large matrices, and idle BLAS threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage. Searching them for some costs a sixth of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        build_app(sys.argv[1] if sys.argv[1:] else None)()
    except VeilmineError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(error.exit_code)
    except OSError as error:
        typer.echo(
            f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}", err=True
        )
        sys.exit(InputError.exit_code)
