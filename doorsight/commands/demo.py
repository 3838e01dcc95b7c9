import click

from doorsight.context import Context, with_context


@click.command()
@click.option(
    "--port", type=click.IntRange(0, 65_535), default=0, help="The dashboard's, on 127.0.0.1. [default: a free one]"
)
@with_context
def demo(context: Context, port: int) -> None:
    """Try Doorsight with no camera and no broker, until Ctrl-C.

    Two public-domain portraits walk past a made-up camera, and one of them is on the watchlist. It all runs in a
    scratch folder that is removed at the end. Your own data and settings are not touched.
    """
    from doorsight.demo.session import run_demo

    run_demo(context.model_folder, port, click.echo)
