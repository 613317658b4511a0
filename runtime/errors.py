"""Failures that a user can act on. The command prints these without a traceback."""


class StyleError(Exception):
    """Base of the pack's own errors."""


class InputError(StyleError, ValueError):
    """A picture, prompt or setting that cannot be used."""


class WeightsError(StyleError):
    """A weight file that is missing, damaged or of the wrong kind."""


class NonFiniteError(StyleError, ArithmeticError):
    """A computation gave NaN or infinity."""


def require_range(name: str, value: float, low: float, high: float) -> None:
    """Refuse a setting outside [low, high]; NaN is outside every range."""
    if not low <= value <= high:
        raise InputError(f"{name} must be between {low} and {high}, not {value}")


def is_out_of_memory(error: BaseException) -> bool:
    """The CPU, CUDA's driver and MPS say so only in words."""
    said = any(words in str(error) for words in ("out of memory", "DefaultCPUAllocator"))
    return said or type(error).__name__.endswith("MemoryError")


def cause_of(error: Exception) -> str:
    if is_out_of_memory(error):
        return "there is not enough memory. " + str(error).partition("\n")[0][:200]
    if isinstance(error, OSError) and error.filename and not error.filename2:
        blocked = isinstance(error, FileExistsError)  # as making a folder says it
        return f"{error.filename}: {'it is a file, and no folder' if blocked else error.strerror}"
    known = isinstance(error, StyleError | OSError)
    return str(error) if known else f"{type(error).__name__}: {error}"
