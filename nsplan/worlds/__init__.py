"""Things to act in."""

import lazy_loader

# __init__.pyi lists the names. Each loads on first use.
__getattr__, _, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = sorted({*_names} - {"household", "warehouse"})


def __dir__() -> list[str]:
    # `help` loads every name that is listed here, and the tabletop needs an extra.
    return sorted({*globals(), *_names} - {"Tabletop"})
