"""Errors that a user can act on. The command lines and the demo show each as one line."""


class UnshadeError(ValueError):
    """Something is wrong with what was asked for; the message names the cause."""


class PhotoError(UnshadeError):
    """A photo cannot be read or written."""


class ModelError(UnshadeError):
    """A saved model cannot be loaded."""


class DataError(UnshadeError):
    """A data set cannot be used."""


class TrainingError(UnshadeError):
    """A training run cannot start or go on."""


def cause_of(error: BaseException) -> str:
    """An error's message, without the number and file name that the system adds to its own."""
    return getattr(error, "strerror", None) or str(error).strip()


def one_line(message: object) -> str:
    """Spell out control characters, so that a file name cannot break a line or drive a terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(message))
