"""Counting the D-classes of a semigroup, without finding Green's relations for every element."""

from __future__ import annotations

import numpy as np

from synth.algebra.decisions import Loops
from synth.algebra.elements import Elements, as_bytes, letter_maps, multiplication
from synth.algebra.images import Holonomy, orbit
from synth.base.graphs import strong_components
from synth.language.transducer import Transducer

# A graph with more edges than this takes longer in Python than numba takes to load.
_PYTHON_EDGES = 2**19
_BATCH_CELLS = 2**20


def count_d_classes(dfa: Transducer, elements: Elements, loops: Loops) -> int:
    """Return the number of D-classes of a machine's completely listed semigroup, given its loops."""
    r_trivial = loops.revisited_state is None
    if r_trivial and loops.definiteness_degree is not None:
        return len(elements)  # definite semigroups are L-trivial, so this one is D-trivial
    count = count_by_images(dfa, elements, aperiodic=loops.connected_twins is None)
    if count is not None:
        return count
    from synth.algebra.kernels import count_d_classes_compiled

    return count_d_classes_compiled(dfa, elements.maps, r_trivial)


def count_by_images(dfa: Transducer, elements: Elements, *, aperiodic: bool = False) -> int | None:
    """Return the number of D-classes, or None if there are too many images or elements to look at.

    The images in a D-class make up one strong component of the image sets, so each D-class has elements
    whose image is its root. Two of those are D-related exactly if each leads to the other by
    letters on the left and the root's group on the right, without a change of image. If the semigroup is
    known to be `aperiodic`, those groups are trivial and are not sought.
    """
    if not len(elements):
        return 0
    letters = letter_maps(dfa)
    images = orbit(dfa.delta, _PYTHON_EDGES // (len(letters) + 3))
    if not images.complete:
        return None
    holonomy = Holonomy(dfa.delta, images)
    image = elements.run(np.array(images.moves, dtype=np.int32))
    chosen = np.flatnonzero(np.bincount(holonomy.roots, minlength=len(images.sets))[image])
    times, factor = multiplication(dfa.states)

    def group_of(root: int) -> set[bytes]:
        return {g.astype(elements.maps.dtype).tobytes() for g in holonomy.generators(root)}

    groups = {root: [] if aperiodic else list(map(factor, group_of(root))) for root in holonomy.roots}
    sizes = np.bincount(image[chosen], minlength=len(images.sets)).tolist()
    if sum(sizes[root] * (len(letters) + len(group)) for root, group in groups.items()) > _PYTHON_EDGES:
        return None
    index = {x: node for node, x in enumerate(as_bytes(elements.maps[chosen]))}
    graph: list[list[int]] = []
    batch = max(1, _BATCH_CELLS // letters.size)
    for start in range(0, len(chosen), batch):
        on_left = elements.maps[chosen[start : start + batch]].take(letters, axis=1)
        products = list(map(index.get, as_bytes(on_left.reshape(-1, dfa.states))))
        rows = (products[at : at + len(letters)] for at in range(0, len(products), len(letters)))
        graph += ([node for node in row if node is not None] for row in rows)
    for targets, x, root in zip(graph, index, image[chosen].tolist(), strict=True):
        targets += (index[product] for g in groups[root] if (product := times(x, g)) in index)
    return max(strong_components(graph)) + 1
