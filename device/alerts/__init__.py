"""Messages to the security system, over MQTT."""
