"""Things to act in."""

from typing import TYPE_CHECKING

from nsplan._lazy import exports

if TYPE_CHECKING:
    from nsplan.worlds.household import VirtualHome
    from nsplan.worlds.kitchen import Kitchen
    from nsplan.worlds.sorting import Sorting
    from nsplan.worlds.symbolic import SymbolicWorld
    from nsplan.worlds.tabletop import Tabletop
else:
    __getattr__ = exports(
        globals(),
        {
            "Kitchen": "kitchen",
            "Sorting": "sorting",
            "SymbolicWorld": "symbolic",
            "Tabletop": "tabletop",
            "VirtualHome": "household",
            "household": "",
            "warehouse": "",
        },
        optional=["Tabletop"],
    )

__all__ = ["Kitchen", "Sorting", "SymbolicWorld", "Tabletop", "VirtualHome"]
