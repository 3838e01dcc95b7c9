"""Messages to the security system over MQTT, and to destinations."""
