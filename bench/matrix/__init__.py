"""Every model through every interface, on texts that nothing was tuned to."""

from evenvox.bench.matrix.cells import INTERFACES, VOICES, Settings
from evenvox.bench.matrix.models import find_models
from evenvox.bench.matrix.report import print_cells, progress_line
from evenvox.bench.matrix.runner import Matrix

__all__ = ["INTERFACES", "VOICES", "Matrix", "Settings", "find_models", "print_cells", "progress_line"]
