"""The one exception that the library raises for bad input."""


class InputError(ValueError):
    """A file, array or argument cannot be used. The message is one line and names the cause."""
