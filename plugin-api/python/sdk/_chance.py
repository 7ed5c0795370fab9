"""Gives every episode its own randomness, though all start from the same memory."""

import random
import weakref
from typing import Any

# The generators that the author left to chance while the plugin loaded.
unseeded: weakref.WeakKeyDictionary[random.Random, None] = weakref.WeakKeyDictionary()
generators: list[random.Random] = []
original_seed = random.Random.seed


def noting_seed(self: random.Random, a: Any = None, version: int = 2) -> None:
    if a is None:
        unseeded[self] = None
    else:
        unseeded.pop(self, None)
    original_seed(self, a, version)


def begin_loading() -> None:
    random.Random.seed = noting_seed  # type: ignore[method-assign]
    random.seed(0)


def end_loading() -> None:
    random.Random.seed = original_seed  # type: ignore[method-assign]
    generators.extend(unseeded)


def reseed(seed: int) -> None:
    random.seed(seed)
    for generator in generators:
        generator.seed(random.getrandbits(128))
