"""The refusal to give a gradient that might be wrong."""

from trustmo.core.errors import TrustmoError


class NotApplicable(TrustmoError):
    """Gradient methods cannot explain this model. The message is the reason, in plain words."""
