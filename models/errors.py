"""The one kind of error that is shown to a user as a message, with no traceback."""


class UserError(Exception):
    """Something the user can put right. The text is one line: what happened, why, and the fix."""


class RuntimeFailure(UserError):
    """A runtime is missing, or cannot run a model. Another runtime may do."""

    def __init__(self, problem: str, fix: str) -> None:
        super().__init__(f"{problem}. {fix}")
        self.problem = problem


class DownloadFailure(UserError):
    """A model's file is not on this machine, and the hub did not supply it."""


def one_line(cause: object) -> str:
    """A library's message, cut down to fit inside one of ours."""
    return " ".join(str(cause).split())[:240].rstrip(".")
