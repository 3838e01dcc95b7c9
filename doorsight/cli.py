"""The `doorsight` command."""

import atexit
import gc
import importlib
import logging
import os
import pkgutil
import sqlite3
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from doorsight import commands
from doorsight.context import Context, folder_options
from models import memory
from models.errors import UserError, in_words


class Commands(click.Group):
    """Each module of doorsight.commands has one command, of its own name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in self.list_commands(ctx):
            return None
        command: click.Command = getattr(importlib.import_module(f"{commands.__name__}.{name}"), name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        """What the user can put right is one line and exit status 1. Only our own faults get a traceback."""
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except UserError as error:
            raise click.ClickException(str(error)) from error
        except OSError as error:
            raise click.ClickException(f"{in_words(error)}.") from error
        except (sqlite3.DatabaseError, TypeError, ValueError, LookupError, AttributeError) as error:
            from device.store.database import damage_behind

            path = ctx.ensure_object(Context).folder.database
            if damage := damage_behind(error, path):
                raise click.ClickException(str(damage)) from error
            if isinstance(error, sqlite3.DatabaseError):
                raise click.ClickException(f"Cannot use {path}: {error}.") from error
            raise


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="doorsight")
@folder_options
def doorsight() -> None:
    """Watch doorways for the people on a watchlist."""


def main() -> None:
    os.umask(0o077)  # faces are sensitive: whatever we write is for its owner alone
    memory.share_one_heap()
    # Importing makes many objects and no garbage, and at exit there is no need to collect any.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    statuses: list[int] = []
    atexit.register(_leave_threads_behind, statuses)  # early, so that it runs late
    try:
        doorsight(obj=Context(_path("DOORSIGHT_DATA"), _path("DOORSIGHT_MODELS"), _path("DOORSIGHT_CONFIG")))
    except SystemExit as ending:
        statuses.append(int(ending.code or 0))
        raise


def _leave_threads_behind(statuses: list[int]) -> None:
    """One that is still inside FFmpeg, as for a stalled camera, can crash an interpreter that is being taken apart."""
    if statuses and threading.active_count() > 1:
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(statuses[0])


def _path(variable: str) -> Path | None:
    return Path(text).expanduser() if (text := os.environ.get(variable)) else None
