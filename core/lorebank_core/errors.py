"""Lorebank's exceptions. Each message gives the cause and the next step, and is safe to show a client."""


class LorebankError(Exception):
    """A failure that the caller can understand and act on."""


class InvalidInputError(LorebankError):
    """An argument or a setting is wrong."""


class NotFoundError(LorebankError):
    """What was asked for does not exist."""


class UnknownProjectError(NotFoundError):
    """No project has that name, as far as the caller may know."""


class RefusedError(LorebankError):
    """What was asked for is not allowed."""


class ConflictError(LorebankError):
    """Somebody else changed the same thing first."""


class UnreadableFileError(LorebankError):
    """A file cannot be read as text."""


class CancelledError(LorebankError):
    """The caller no longer waits for the answer."""


class UnavailableError(LorebankError):
    """A part of the system is down; the same call may succeed later."""


class IndexUnavailableError(UnavailableError):
    """The search index does not answer."""


class IndexFullError(IndexUnavailableError):
    """The search index's disk is full. It may still answer searches."""


class ModelUnavailableError(UnavailableError):
    """The embedding model is missing, still downloading or broken."""


class StoreUnavailableError(UnavailableError):
    """The database cannot be opened or written."""


class StoreDamagedError(StoreUnavailableError):
    """The database's file is corrupt."""


class UnknownOutcomeError(UnavailableError):
    """A change may or may not have been made. It must not be repeated without a look."""


class QueueUnavailableError(UnavailableError):
    """Redis does not answer."""
