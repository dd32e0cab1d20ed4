"""The one exception that users are meant to read."""


class SmtlError(Exception):
    """Bad input or a missing part; the message names the cause and the fix."""
