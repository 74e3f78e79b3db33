"""How often the package's own processes look for cycles of garbage. A caller's process is left alone."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

# Imports and searches make many lasting containers and few cycles, so Python's default mostly finds nothing.
_NEW_CONTAINERS = 100_000


@contextmanager
def collecting_rarely() -> Iterator[None]:
    """Within the block, let many more containers be made between two collections."""
    before = gc.get_threshold()
    gc.set_threshold(_NEW_CONTAINERS)
    try:
        yield
    finally:
        gc.set_threshold(*before)
