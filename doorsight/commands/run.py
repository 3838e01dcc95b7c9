import click

from doorsight.context import Context, with_context


@click.command()
@click.option("--camera", "cameras", multiple=True, metavar="URL|DEVICE|FILE", help="Watch this too. Can be repeated.")
@click.option("--mqtt", metavar="mqtt://HOST:PORT", help="The broker to publish to.")
@click.option("--listen", metavar="HOST:PORT", help="The dashboard's address. [default: 127.0.0.1:8080]")
@with_context
def run(context: Context, cameras: tuple[str, ...], mqtt: str | None, listen: str | None) -> None:
    """Watch the cameras, publish hits and serve the dashboard, until stopped.

    A file plays once at its own speed, as if it were a camera.
    """
    from doorsight.daemon import given_cameras, log_progress, running, wait_for_signal

    context.options = {"mqtt": mqtt, "listen": listen}
    log_progress()
    with wait_for_signal() as wait, running(context, given_cameras(cameras)) as appliance:
        wait(appliance)
