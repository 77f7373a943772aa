"""Errors that are shown to users as they stand, without a traceback."""


class WmoccError(ValueError):
    """Something that a user can mend. The message names the cause and the fix."""


class TrainingFailed(WmoccError):
    """The model diverged or collapsed, so its scores mean nothing."""
