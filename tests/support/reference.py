"""The command and settings references, made from the code. `make docs` writes them."""

import json
from pathlib import Path

import click

from device.base.settings import AT_START, Settings
from doorsight.cli import doorsight

DOCS = Path(__file__).resolve().parents[2] / "docs"
EVERYWHERE = ("--data", "--models", "--config", "--help")
SETTINGS_HEAD = """# Settings

Every setting has a working default. They are kept in `doorsight.toml` in the data folder, or in the file that
`--config` names, and there are three ways to change that file:

| Way | Covers |
|---|---|
| System, Settings in the dashboard, for admins | The false-alert rate, reviews, the public address, retention, the broker and Home Assistant |
| `doorsight settings set keep_hits_days 14`, with `unset` and `list` | Every setting |
| An editor | Every setting |

A running daemon takes up a change within 2 s. The few that need a restart are marked [below](#every-setting), and the
command and the System page say when one is waiting. The audit trail has each change with its old and new value, and
never a password. Each box in a fleet has its own settings. People, lists, cameras and users are not settings: they live
in the database.

A variable such as `DOORSIGHT_KEEP_HITS_DAYS=7` overrides the file, and an option of `doorsight run` overrides both.
The page shows such a setting as locked, and the command refuses to change it, whether the variable is its own or the
running daemon's.

The page and the command make the file if there is none, and keep its comments, mode and owner. They cannot write one
that is read-only to Doorsight's user, or lies in a folder that is. The page saves only the fields that were edited in it.

## Keeping less

Before a lower `keep_*` or `quota_mb` erases anything, the page and the command say how many hits, passes and audit
entries will go, and ask. `--yes` answers for the command. Hits on hold stay. The audit entry about the change is kept for
a year, however short `keep_audit_days` is.

## The broker

Test, on the page, sends a hit on nobody to the `test` topic of the broker that is in the form, and saves nothing. The
stored password is never shown, and is used only for the address and user that it was typed with. `doorsight settings set
mqtt -` asks for the URL unseen.

A box with an account from `doorsight mqtt setup` or from its fleet uses that while `mqtt` is empty. Setting `mqtt` moves
its alerts, those that are waiting included, and [keeps it in its fleet](fleet.md#changing-the-broker). Emptying it moves
them back.

## Editing the file

```toml
false_alerts_per_1000 = 0.5
mqtt = "mqtts://door:PASSWORD@broker.example.org"
```

The file is UTF-8, of up to 1 MB, and paths in it are relative to it. An unknown key is an error that names the nearest
known one.

| While the daemon runs, the file | What happens |
|---|---|
| Becomes invalid, empty or missing, or names a certificate that cannot be used | The last good settings stay in force, with a `settings` fault. The page saves nothing until it is mended. An invalid file stops the next start |
| Lowers retention or the quota so that records would go | That change waits, with a `settings` fault, and the others apply. Confirm or undo it on the page or with `doorsight settings set`. Stopping and starting Doorsight also confirms it, and a crash or a power cut does not |

## Every setting

`make docs` generates this page.

| Setting | Default | Meaning |
|---|---|---|
"""  # noqa: E501


def commands(command=doorsight, parent=None, name="doorsight"):
    """The context of every command that users see, groups included."""
    context = click.Context(command, parent, name)
    yield context
    if isinstance(command, click.Group):
        for child in command.list_commands(context):
            if not (found := command.get_command(context, child)).hidden:
                yield from commands(found, context, child)


def is_shown_option(parameter):
    return isinstance(parameter, click.Option) and not parameter.hidden


def cell(text):
    return " ".join(text.split()).replace("|", "\\|").replace("<", "&lt;")


def commands_page():
    lines = [
        "# Commands",
        "",
        "Results go to standard output, and progress and logs to standard error. The exit status is 0 for success,",
        "1 for a failure or a partial failure, and 2 for wrong usage. `make docs` generates this page.",
    ]
    for context in commands():
        command, top = context.command, context.parent is None
        usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
        text = "\n\n".join(cell(part) for part in command.help.replace("\b", "").split("\n\n"))
        heading = "###" if context.parent and context.parent.parent else "##"
        lines += ["", f"{heading} {context.command_path}", "", f"    {usage}", "", text]
        options = [option for option in command.params if top or option.opts[0] not in EVERYWHERE]
        if records := [one.get_help_record(context) for one in options if is_shown_option(one)]:
            lines += ["", "| Option | Meaning |", "|---|---|"]
            lines += ["| `{}` | {} |".format(flags.replace("|", "\\|"), cell(meaning)) for flags, meaning in records]
    return "\n".join(lines) + "\n"


def settings_page():
    rows = []
    for name, field in Settings.model_fields.items():
        default = "" if field.default in (None, "") else f"`{json.dumps(field.default)}`"
        restart = " Needs a restart." if name in AT_START else ""
        rows.append(f"| `{name}` | {default} | {cell(field.description)}{restart} |\n")
    return SETTINGS_HEAD + "".join(rows)


PAGES = {"commands.md": commands_page, "settings.md": settings_page}

if __name__ == "__main__":
    for file, page in PAGES.items():
        (DOCS / file).write_text(page())
