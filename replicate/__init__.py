"""Models that learn from review text and star ratings together."""

import lazy_loader

__version__ = "0.3.0"

# The public names are in __init__.pyi. They are imported on first use, so `replicate --help` is instant.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
