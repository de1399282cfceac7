"""Things to act in."""

from typing import TYPE_CHECKING

from nsplan._lazy import exports

if TYPE_CHECKING:
    from nsplan.worlds.kitchen import Kitchen
    from nsplan.worlds.sorting import Sorting
    from nsplan.worlds.symbolic import SymbolicWorld
else:
    __getattr__ = exports(
        globals(), {"Kitchen": "kitchen", "Sorting": "sorting", "SymbolicWorld": "symbolic"}
    )

__all__ = ["Kitchen", "Sorting", "SymbolicWorld"]
