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
