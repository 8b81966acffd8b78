"""Arrays, frames, graphs and files, brought to one checked form; and tables written back."""

import lazy_loader

# The names stand in __init__.pyi. Most programs need no file reader, so each loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
