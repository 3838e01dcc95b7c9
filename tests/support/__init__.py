"""Servers, faces and clips that the tests share."""
