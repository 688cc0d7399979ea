from .algebra import *
from .batches import *
from .descent import *
from .linear import *
from .ranks import *
from .runtime import *
from .sparse import *
from .tally import *
