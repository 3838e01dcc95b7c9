"""The data folder, and what lies where in it."""

from pathlib import Path


class DataFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.database = path / "doorsight.db"
        self.settings = path / "doorsight.toml"
        self.erased = path / "erased.txt"
        """The ids of erased people, one a line. It outlives the database, so that no restore brings them back."""
        self.models = path / "models"
        self.profiles = path / "profiles"
        self.backups = path / "backups"
        """The box's own backups, which erasure and retention reach."""
        self.importing = path / ".importing"
        """Locked while an import writes."""
        self.unreached = path / ".unreached"
        """The names of files among those that an erasure could not change."""

    def make(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
