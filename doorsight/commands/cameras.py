from dataclasses import asdict
from pathlib import Path

import click

from device.capture.source import Source
from device.store import COMMAND_LINE
from doorsight import store
from doorsight.context import Context, with_context
from doorsight.correcting import pixel_aspect_option, rotation_option
from doorsight.output import json_option, listing, printable
from models.errors import UserError

camera_argument = click.argument("camera", metavar="NAME_OR_ID")


def _typed(address: str) -> str:
    """Other users of the machine can read a command line, and the shell keeps it."""
    return str(click.prompt("Address", hide_input=True, err=True)) if address == "-" else address


@click.group()
def cameras() -> None:
    """Add, test and find cameras. A running daemon follows each change."""


@cameras.command("list")
@json_option
@with_context
def list_(context: Context, as_json: bool) -> None:
    """Show the cameras, without their passwords."""
    rows = [
        camera.as_json()
        | ({} if as_json else {"zone": " ".join(f"{x:g},{y:g}" for x, y in camera.zone or ()), "paused": camera.pause})
        for camera in store.cameras.everyone(context.db)
    ]
    listing(rows, ("id", "name", "address", "zone", "paused"), as_json, "No cameras. Try `doorsight cameras add`.")


@cameras.command()
@click.argument("name")
@click.argument("address")
@click.option("--onvif", is_flag=True, help="ADDRESS is an ONVIF camera's host: ask it for its largest stream.")
@click.option("--user", default="", help="With --onvif, the camera's user. The password is asked for.")
@with_context
def add(context: Context, name: str, address: str, onvif: bool, user: str) -> None:
    """Add a camera: a URL, a USB device, csi://0 or a file. Give - to type the address unseen."""
    from device.capture.onvif.streams import streams

    if user and not onvif:
        raise click.UsageError("--user goes with --onvif. Otherwise, put the login in the URL.")
    address = streams(address, user, _password(user))[0].address if onvif else _typed(address)
    camera = store.cameras.add(context.db, name, address, COMMAND_LINE)
    click.echo(printable(f"Added {camera.name}: {camera.shown}"))


def _password(user: str) -> str:
    return str(click.prompt("Password", "", hide_input=True, show_default=False, err=True)) if user else ""


@cameras.command()
@camera_argument
@click.option("--name", help="Its new name.")
@click.option("--address", help="Its new address, or - to type it unseen. *** keeps the password.")
@with_context
def edit(context: Context, camera: str, name: str | None, address: str | None) -> None:
    """Rename a camera, or change its address."""
    if name is None and not address:
        raise click.UsageError("Say what to change: --name or --address.")
    saved = store.cameras.edit(context.db, camera, COMMAND_LINE, name=name, address=address and _typed(address))
    click.echo(printable(f"Saved {saved.name}: {saved.shown}"))


@cameras.command()
@camera_argument
@click.argument("corners", metavar="[X,Y]...", nargs=-1)
@click.option("--clear", is_flag=True, help="Watch the whole picture again.")
@with_context
def zone(context: Context, camera: str, corners: tuple[str, ...], clear: bool) -> None:
    """Watch only the inside of a polygon. Its corners go from 0,0 at the top left to 1,1 at the bottom right."""
    if bool(corners) == clear:
        raise click.UsageError("Give either the zone's corners or --clear.")
    points = [corner.split(",") for corner in " ".join(corners).split()]
    store.cameras.set_zone(context.db, camera, points, COMMAND_LINE)
    click.echo("Cleared the zone." if clear else "Saved the zone.")


@cameras.command()
@camera_argument
@rotation_option
@pixel_aspect_option
@with_context
def correct(context: Context, camera: str, rotation: str | None, pixel_aspect: str | None) -> None:
    """Turn a camera's picture upright, or stretch one that is squeezed. Its zone follows."""
    if rotation is None and pixel_aspect is None:
        raise click.UsageError("Say what to change: --rotation or --pixel-aspect.")
    store.cameras.correct(context.db, camera, COMMAND_LINE, rotation, pixel_aspect)
    click.echo("Saved the correction.")


@cameras.command()
@camera_argument
@click.option("--until", metavar="TIME", help="When it resumes by itself, such as 06:00 or 2027-01-31T14:30.")
@with_context
def pause(context: Context, camera: str, until: str | None) -> None:
    """Disconnect from a camera for now. Every page says so, and it raises no hits and no faults."""
    from device.store import pauses

    click.echo(printable(pauses.pause(context.db, camera, COMMAND_LINE, until).pause_notice))


@cameras.command()
@camera_argument
@with_context
def resume(context: Context, camera: str) -> None:
    """Watch a paused camera again."""
    from device.store import pauses

    click.echo("Resumed the camera." if pauses.resume(context.db, camera, COMMAND_LINE) else "It was not paused.")


@cameras.command()
@camera_argument
@with_context
def remove(context: Context, camera: str) -> None:
    """Stop watching a camera. Its hits stay."""
    store.cameras.remove(context.db, camera, COMMAND_LINE)
    click.echo("Removed the camera.")


@cameras.command()
@click.argument("camera", metavar="NAME_OR_ADDRESS")
@click.option("--save", type=click.Path(path_type=Path, dir_okay=False), help="Write the picture to this JPEG file.")
@with_context
def test(context: Context, camera: str, save: Path | None) -> None:
    """Connect to a camera, added or not, and fetch one picture."""
    from device.capture.camera import first_frame
    from device.store import certificates

    source = _source(context, camera)
    with certificates.pinning(context.db) as pins:
        frame = first_frame(source, context.settings.decoder, pins=pins)
    known = store.cameras.get(context.db, camera)
    image = (frame.corrected(known.correction) if known else frame).image
    if save:
        save.write_bytes(store.pictures.jpeg(image))
    click.echo(printable(f"{source.shown} works: {image.shape[1]}×{image.shape[0]} pixels."))


@cameras.command()
@click.argument("camera", metavar="NAME_OR_ADDRESS")
@click.option("--fingerprint", help="The certificate's SHA-256 fingerprint. Without it, the camera is asked.")
@click.option("--yes", is_flag=True, help="Accept whatever the camera shows, without asking.")
@with_context
def accept(context: Context, camera: str, fingerprint: str | None, yes: bool) -> None:
    """Trust a TLS camera's new certificate, in place of the one that it showed at first."""
    from device.capture.camera import TIMEOUT
    from device.capture.feed import CaptureError
    from device.capture.tunnel import shown_certificate
    from device.store import certificates

    source = _source(context, camera)
    if not source.url or not source.pinned_as:
        raise UserError("That camera has no certificate: only rtsps:// and https:// addresses do.")
    if fingerprint is None:
        try:
            fingerprint = shown_certificate(source.url, TIMEOUT)
        except CaptureError as error:
            raise UserError(f"No certificate from {source.logged}: {error}.") from None
        click.echo(f"Its SHA-256 fingerprint is {fingerprint}")
        if not yes:
            click.confirm("Is that the one in the camera's own settings?", abort=True, err=True)
    certificates.accept(context.db, source.pinned_as, fingerprint, COMMAND_LINE)
    click.echo(printable(f"Accepted the certificate for {source.pinned_as}."))


def _source(context: Context, camera: str) -> Source:
    known = store.cameras.get(context.db, camera)
    try:
        return store.cameras.whole_source(known.address if known else _typed(camera))
    except UserError as error:
        raise UserError(str(error) if known else f"No camera has that name. {error}") from None


@cameras.command()
@click.option("--at", "place", metavar="HOST[:PORT]", help="Ask this address, instead of the whole local network.")
@click.option("--seconds", type=click.FloatRange(0.1, 60), default=3, show_default=True, help="How long to listen.")
@json_option
@with_context
def discover(context: Context, place: str | None, seconds: float, as_json: bool) -> None:
    """Look for ONVIF cameras on the local network."""
    from device.capture.onvif import discovery

    found = discovery.discover(discovery.MULTICAST if place is None else discovery.parse_target(place), seconds)
    empty = "No camera answered. Switch ONVIF discovery on in the camera, or add it by its URL."
    listing(map(asdict, found), ("host", "name", "hardware", "service"), as_json, empty)


@cameras.command()
@click.argument("service", metavar="HOST_OR_SERVICE")
@click.option("--user", default="", help="The camera's user. The password is asked for.")
@json_option
@with_context
def streams(context: Context, service: str, user: str, as_json: bool) -> None:
    """Ask an ONVIF camera for its streams."""
    from device.capture.onvif import streams as onvif

    found = onvif.streams(service, user, _password(user))
    rows = [{"name": one.name, "width": one.width, "height": one.height, "address": one.shown} for one in found]
    listing(rows, ("name", "width", "height", "address"), as_json)
