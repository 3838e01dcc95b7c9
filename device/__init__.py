"""The appliance: a subpackage for each stage from camera to alert."""
