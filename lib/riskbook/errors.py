"""The one error that users are meant to see."""


class InputError(ValueError):
    """A file, table or option cannot be used. The message gives the cause and the remedy."""
