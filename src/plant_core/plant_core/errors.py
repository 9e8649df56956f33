"""The one kind of error that users are meant to read."""


class GrowboxError(Exception):
    """A problem that the user can fix: one line naming the file, the cause and the fix."""
