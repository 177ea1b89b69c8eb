"""The gate: a run against the champion, whose settings are fitted again on the same table and folds."""

import lazy_loader

# __init__.pyi lists what other features may use. Each name is imported when it is first asked for.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
