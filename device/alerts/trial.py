"""A test message, and proof that the broker passes it on."""

import time
from contextlib import suppress

from device.alerts import events
from device.alerts.access import Access
from device.alerts.accounts import claim_name
from device.alerts.connection import briefly
from device.base.wall_clock import clock_synced

READ_BACK_SECONDS = 3


def send_test_hit(access: Access, dashboard_url: str) -> tuple[str, str | None]:
    """A hit on nobody. Returns its id, and what `try_out` does."""
    claim_name(access)
    message = events.trial_message(time.time(), dashboard_url, clock_synced())
    return message.event["id"], try_out(access, events.payload(message, access.device_id, time.time()))


def try_out(access: Access, payload: str) -> str | None:
    """Send it on the `test` topic. Returns None if it came back, and otherwise what is known without that."""
    topic, listening = access.topic("test"), False
    # It listens on a connection of its own, since some brokers hang up on a subscription that they forbid.
    with briefly(access) as listener, briefly(access) as sender:
        with suppress(ConnectionError):
            listener.subscribe(topic)
            listening = True
        sender.deliver(topic, payload)
        if listening and listener.receives(topic, payload.encode(), READ_BACK_SECONDS):
            return None
        if sender.tells_refusals:
            return f"The broker accepted it, but it was not read back: this account may not read {topic}."
        if not listening:
            return (
                f"Delivery is unproven: this account may not read {topic}, and an MQTT 3.1.1 broker acknowledges even "
                "what it throws away. See whether a subscriber got it."
            )
        raise ConnectionError(
            f"it acknowledged a message on {topic} and did not pass it back, which is how MQTT 3.1.1 refuses one; "
            "let this account write and read that topic, and check the device_id setting"
        )
