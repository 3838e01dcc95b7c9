import click

from doorsight.context import Context, with_context


@click.command()
@click.option("--listen", metavar="HOST:PORT", help="The dashboard's address. [default: a free port on 127.0.0.1]")
@with_context
def demo(context: Context, listen: str | None) -> None:
    """Try Doorsight with no camera and no broker, until Ctrl-C.

    Two public-domain portraits walk past a made-up camera, and one of them is on the watchlist. It all runs in a
    scratch folder that is removed at the end. Your own data and settings are not touched.
    """
    from doorsight.demo.session import run_demo

    run_demo(context, listen, click.echo)
