"""The retained `online`, and keeping it true.

A cluster's node that comes back can send the will of a connection that has long been replaced. So from its second
connection on, the box listens to its own status.
"""

from collections.abc import Collection, Mapping

from device.alerts.connection import MAX_HANG_UPS, Connection


class OwnStatus:
    """For the life of the publisher."""

    def __init__(self) -> None:
        self._connections = 0
        self._unanswered = 0
        self._said = self._asked = 0

    def begin(self, connection: Connection, topic: str) -> None:
        self._connections += 1
        self._said, self._asked = connection.publish(topic, "online", retain=True), 0

    def attend(
        self,
        connection: Connection,
        topic: str,
        answers: Mapping[int, str | None],
        received: Collection[tuple[str, bytes]],
    ) -> None:
        if self._asked in answers:
            self._asked = self._unanswered = 0
        if self._said in answers and self._connections > 1 and self._unanswered < MAX_HANG_UPS:
            self._unanswered += 1
            self._said, self._asked = 0, connection.listen(topic)
        if (topic, b"offline") in received:
            connection.publish(topic, "online", retain=True)
