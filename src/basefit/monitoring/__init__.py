"""A run on rows that came later: its score beside val, and the columns that drifted."""

import lazy_loader

# __init__.pyi lists what other features may use. Each name is imported when it is first asked for.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
