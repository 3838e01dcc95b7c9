"""The app factory."""

from flask import Flask

from device.service.appliance import Appliance


def create_app(appliance: Appliance) -> Flask:
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = 1 << 20
    app.extensions["appliance"] = appliance
    return app
