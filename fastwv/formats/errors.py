"""The errors that file readers raise."""


class FormatError(ValueError):
    """A file is damaged, or is not of the format that it was read as."""


class TruncatedError(FormatError, EOFError):
    """A file ends before the data that it announces."""
