"""Names that the plug-in engines of the first release import from here. New code uses `engine_api`."""

from synthaccept.engine_api.counts import Counts, Sample, by_index, total
from synthaccept.engine_api.counts import ServerSetup as Run

__all__ = ["Counts", "Run", "Sample", "by_index", "total"]
