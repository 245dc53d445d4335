"""Errors, sorted by who can fix them. The message names the cause and, where known, the fix."""


class FacetmineError(Exception):
    """Anything that is reported to a person as a message, with no traceback."""


class InputError(FacetmineError, ValueError):
    """The caller's request, option, setting or file is wrong."""


class SetupError(FacetmineError):
    """This machine lacks a model, a program or an extra."""


class EngineError(FacetmineError):
    """The search engine could not be reached, or refused."""
