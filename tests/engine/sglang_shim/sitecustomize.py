"""Let torchvision be imported beside a CPU build of torch, which cannot load its compiled operators.

Python runs this file as it starts, because its folder is on PYTHONPATH. SGLang always imports torchvision, but uses it
only for image models.
"""

import sys
import types

NEEDS_COMPILED_OPERATORS = "torchvision._meta_registrations"

sys.modules[NEEDS_COMPILED_OPERATORS] = types.ModuleType(NEEDS_COMPILED_OPERATORS)
