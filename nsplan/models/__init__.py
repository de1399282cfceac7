"""Language models: one protocol, its back ends, a scripted model and a disk cache."""

import lazy_loader

# __init__.pyi lists the names. Each loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
