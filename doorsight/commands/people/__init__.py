import click

from doorsight.commands.people.records import add, add_photo, edit, list_, remove, remove_exclusion, remove_photo, show
from doorsight.commands.people.transfer import export, import_, imports


@click.group(
    commands=[add, add_photo, list_, show, edit, remove, remove_photo, remove_exclusion, import_, imports, export]
)
def people() -> None:
    """Enrol, edit and erase the people on the watchlist."""
