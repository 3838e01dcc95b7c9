"""The one kind of error that is shown to a user as a message, with no traceback."""


class UserError(Exception):
    """Something the user can put right. The text is one line: what happened, why, and the fix."""


def one_line(cause: object) -> str:
    """A library's message, cut down to fit inside one of ours."""
    return " ".join(str(cause).split())[:240].rstrip(".")
