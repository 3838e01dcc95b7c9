"""The one kind of error that is shown to a user as a message, with no traceback."""

import re

_CODES = re.compile(r"\[(?:Errno -?\d+|(?:SSL|X509)(?:: \w+)?)\] | \(_ssl\.c:\d+\)|_ssl\.c:\d+: ")


class UserError(Exception):
    """Something the user can put right. The text is one line: what happened, why, and the fix."""


class RuntimeFailure(UserError):
    """A runtime is missing, or cannot run a model. Another runtime may do."""

    def __init__(self, problem: str, fix: str) -> None:
        super().__init__(f"{problem}. {fix}")
        self.problem = problem


class DownloadFailure(UserError):
    """A model's file is not on this machine, and the hub did not supply it."""


def in_words(cause: object) -> str:
    """An error's text, without the codes that the system, FFmpeg and OpenSSL put into theirs."""
    why, path = getattr(cause, "strerror", None), getattr(cause, "filename", None)
    return _CODES.sub("", f"{path}: {why}" if why and path else str(why or cause))


def one_line(cause: object) -> str:
    """A library's message, cut down to fit inside one of ours."""
    return " ".join(in_words(cause).split())[:240].rstrip(".")
