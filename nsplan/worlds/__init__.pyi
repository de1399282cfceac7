from . import household as household
from . import warehouse as warehouse
from .alfworld import ALFWorld
from .babyai.world import BabyAI
from .household import VirtualHome
from .kitchen import Kitchen
from .sorting import Sorting
from .symbolic import SymbolicWorld
from .tabletop.world import Tabletop

__all__ = ["ALFWorld", "BabyAI", "Kitchen", "Sorting", "SymbolicWorld", "Tabletop", "VirtualHome"]
