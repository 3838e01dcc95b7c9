"""The real daemon, with a made-up camera and a broker of its own."""
