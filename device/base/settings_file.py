"""Where settings come from: one TOML file, overridden by DOORSIGHT_* variables, overridden by options."""

import difflib
import fcntl
import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_settings import EnvSettingsSource, SettingsError

from device.base.settings import PREFIX, Settings
from models.errors import UserError
from models.files import drafting
from models.toml import read_toml

FOLDER_VARIABLES = ("data", "models", "config", "eval_data")
HEADING = "# Doorsight's settings. `doorsight settings list` shows them all.\n"

Changes = Mapping[str, Any]
"""New values by name. None takes a setting out of the file, so that it has its default."""


@dataclass(frozen=True)
class SettingsFile:
    path: Path
    options: Mapping[str, Any] = field(default_factory=dict)
    """Those that are None were not given."""
    variables: bool = True
    """Whether the environment counts."""

    @property
    def is_special(self) -> bool:
        """Such as /dev/null, or a pipe, which can be read only once."""
        return self.path.exists() and not self.path.is_file()

    def load(self, changes: Changes | None = None) -> Settings:
        """As they are, or as they would be after `changes`. With no file they are the defaults."""
        written, changes = self.written(), changes or {}
        kept = {name: value for name, value in {**written, **changes}.items() if value is not None}
        for name in [*kept, *changes.keys() - written.keys()]:
            if name not in Settings.model_fields:
                nearest = difflib.get_close_matches(name.lower(), Settings.model_fields, n=1, cutoff=0)[0]
                problem = "There is no setting" if name in changes else f"{self.path} has an unknown setting,"
                raise UserError(f"{problem} {name!r}. The nearest known one is {nearest!r}.")
        # Every value is given, or pydantic would look in the environment by itself.
        values = dict(Settings.model_construct()) | within(self.path.parent, kept) | self._variables() | self._given()
        try:
            return Settings(**values)
        except ValidationError as error:
            # The value is left out: it may hold a password.
            problem = error.errors()[0]["msg"].removeprefix("Value error, ").rstrip(".")
            name = str(error.errors()[0]["loc"][0])
            raise UserError(f"The setting {name} is wrong: {problem[0].lower()}{problem[1:]}.") from None

    def written(self) -> dict[str, Any]:
        return read_toml(self.path) if self.path.exists() else {}

    def overrides(self) -> dict[str, str]:
        """The variable or option that sets it, for each setting on which the file has no say."""
        variables = {name: PREFIX + name.upper() for name in self._variables()}
        return variables | {name: f"--{name}" for name in self._given()}

    def write(self, changes: Changes) -> None:
        """The rest of the file stays as it is, with its comments, its mode and its owner. A link stays a link."""
        import tomlkit

        if self.is_special:
            raise UserError(f"{self.path} is not an ordinary file, so no change can be saved. Check --config.")
        target = self.path.resolve()
        try:
            with _only_writer(target) as before, drafting(target) as draft:
                self.load(changes)
                document = tomlkit.parse(target.read_text(encoding="utf-8-sig") or HEADING)
                for name, value in changes.items():
                    if value is None:
                        document.pop(name, None)
                    else:
                        document[name] = value
                newline = "\r\n" if b"\r\n" in target.read_bytes() else "\n"
                draft.write_text(tomlkit.dumps(document) or HEADING, encoding="utf-8", newline=newline)
                os.chown(draft, before.st_uid, -1)
                with suppress(PermissionError):  # its owner is not in its group
                    os.chown(draft, -1, before.st_gid)
                draft.chmod(stat.S_IMODE(before.st_mode))
        except OSError as error:
            why = str(error.strerror).lower()
            raise UserError(f"Cannot write {target}: {why}. Doorsight's user must own it and its folder.") from None

    def _given(self) -> dict[str, Any]:
        return {name: value for name, value in self.options.items() if value is not None}

    def _variables(self) -> dict[str, Any]:
        if not self.variables:
            return {}
        _refuse_misspelt_variables()
        try:
            return EnvSettingsSource(Settings)()
        except SettingsError as error:
            raise UserError(f'A {PREFIX} variable is wrong: {error}. Write a list as ["a", "b"].') from None


def within(folder: Path, values: dict[str, Any]) -> dict[str, Any]:
    """With the paths among them taken from `folder`, so that they mean the same wherever a command is run."""
    paths = {name for name, about in Settings.model_fields.items() if about.annotation == Path | None}
    return values | {
        name: str(folder / os.path.expanduser(value)) if value else None  # noqa: PTH111, since pathlib's can raise
        for name, value in values.items()
        if isinstance(value, str) and (name in paths or (name == "embedder" and value.endswith(".toml")))
    }


@contextmanager
def _only_writer(path: Path) -> Iterator[os.stat_result]:
    """Makes the file if there is none. The writer before may have replaced the one that was waited for."""
    while True:
        with os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            if os.path.samestat(found := os.fstat(file.fileno()), path.stat()):
                yield found
                return


def _refuse_misspelt_variables() -> None:
    known = [*Settings.model_fields, *FOLDER_VARIABLES]
    for variable in os.environ:
        key = variable.removeprefix(PREFIX).lower()
        if variable.startswith(PREFIX) and key not in known:
            for nearest in difflib.get_close_matches(key, known, n=1, cutoff=0.75):
                raise UserError(f"{variable} is not a setting. The nearest known one is {PREFIX}{nearest.upper()}.")
