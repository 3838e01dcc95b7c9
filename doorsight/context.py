"""What every command starts from: the folders, the settings, the database and the models."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property, partial, update_wrapper
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import platformdirs

from device.base.folder import DataFolder
from models.errors import UserError

if TYPE_CHECKING:
    from sqlite_utils import Database

    from device.base.settings import Settings
    from device.base.settings_file import SettingsFile
    from device.recognition.matching.matcher import Matcher
    from models.fetch import Folders
    from models.load import Models


@dataclass
class Context:
    data: Path | None = None
    model_folder: Path | None = None
    config: Path | None = None
    options: dict[str, str | None] = field(default_factory=dict)
    """Settings given on the command line."""

    @cached_property
    def folder(self) -> DataFolder:
        return DataFolder(self.data or platformdirs.user_data_path("doorsight"))

    @property
    def settings_file(self) -> SettingsFile:
        from device.base.settings_file import SettingsFile

        return SettingsFile(self.config or self.folder.settings, self.options)

    @cached_property
    def settings(self) -> Settings:
        if self.config and not self.config.exists():
            raise UserError(f"Cannot read {self.config}: there is no such file. Check --config.")
        return self.settings_file.load()

    @cached_property
    def model_folders(self) -> Folders:
        from models.fetch import Folders

        self.folder.make()
        return Folders(self.model_folder, self.folder.models)

    @cached_property
    def models(self) -> Models:
        import cv2

        from models.load import load_models

        cv2.setNumThreads(1)  # its idle threads spin, and no picture here is large enough to share out
        settings = self.settings
        return load_models(self.model_folders, settings.embedder, settings.accepted_licences, settings.runtime)

    def database(self) -> AbstractContextManager[Database]:
        from device.backup import own_backups
        from device.store.opening import open_database

        own_backups.remove_unfinished(self.folder)
        return open_database(self.folder, own_backups.forget)

    @cached_property
    def db(self) -> Database:
        """Open until the command ends."""
        return click.get_current_context().with_resource(self.database())

    def check_leadership(self) -> None:
        """A fleet's leader may have been replaced while it was off. If so, the edits that follow are refused."""
        from device.store.following import may_lead, replaced

        if may_lead(self.db):
            from device.fleet import standing

            if (problem := standing.confirm(self.db, self.folder, self.settings)) and not replaced(self.db):
                click.echo(f"No change reaches the fleet's other boxes for now: {problem}.", err=True)

    def matcher(self, db: Database) -> Matcher:
        """With an empty gallery."""
        from device.store.profiles import load_matcher

        return load_matcher(db, self.folder, self.models.embedder, self.settings.false_alerts_per_1000)

    def watchlist_matcher(self, db: Database) -> Matcher:
        from device.watchlist.live_gallery import filled

        return filled(db, self.matcher(db), self.models.embedder)


def folder_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Accept --data, --models and --config. They may come before a command's name or after it."""
    for name, attribute, is_file, text in (
        ("--config", "config", True, "The settings file. [DOORSIGHT_CONFIG; default: DATA/doorsight.toml]"),
        ("--models", "model_folder", False, "A folder of model files, used before the hub. [DOORSIGHT_MODELS]"),
        ("--data", "data", False, "The data folder, made on first use. [DOORSIGHT_DATA]"),
    ):
        path, remember = click.Path(path_type=Path, file_okay=is_file, dir_okay=not is_file), partial(_set, attribute)
        command = click.option(name, type=path, expose_value=False, callback=remember, help=text)(command)
    return command


def _set(attribute: str, ctx: click.Context, _: click.Parameter, value: Path | None) -> None:
    if value:
        setattr(ctx.ensure_object(Context), attribute, value.expanduser())


def with_context(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a command the folder options, and the Context as its first argument."""

    def run(*args: Any, **kwargs: Any) -> Any:
        return command(click.get_current_context().ensure_object(Context), *args, **kwargs)

    return folder_options(update_wrapper(run, command))


def with_context_to_edit(command: Callable[..., Any]) -> Callable[..., Any]:
    """As `with_context`, for a command that changes what a fleet shares."""

    def run(context: Context, *args: Any, **kwargs: Any) -> Any:
        context.check_leadership()
        return command(context, *args, **kwargs)

    return with_context(update_wrapper(run, command))
