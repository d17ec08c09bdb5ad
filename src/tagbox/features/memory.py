"""The features of pictures that were given in memory. Most are frames that no later run will see again."""

import threading
from collections import OrderedDict
from dataclasses import dataclass, field
from weakref import WeakSet

import numpy as np

from tagbox.core.arrays import Arrays
from tagbox.features.cache import FeatureCache

LIMIT_BYTES = 200_000_000


class Lease:
    """Marks entries as still needed, for as long as something refers to it."""


@dataclass(frozen=True, eq=False)
class _Entry:
    arrays: Arrays
    disk: FeatureCache
    key: str
    leases: WeakSet[Lease] = field(default_factory=WeakSet)

    @property
    def size(self) -> int:
        return sum(array.nbytes for array in self.arrays.values())


class Memory:
    """At most `limit` bytes of entries. Those without a lease go first, and those with one move to their disk cache."""

    def __init__(self, limit: int = LIMIT_BYTES) -> None:
        self.limit, self.size, self.lock = limit, 0, threading.Lock()
        self.entries: OrderedDict[str, _Entry] = OrderedDict()

    def read(self, disk: FeatureCache, lease: Lease, key: str, *names: str) -> Arrays | None:
        """A copy of the entry (only `names`, if given), or None if it is not in memory."""
        with self.lock:
            if (entry := self.entries.get(place := str(disk.path(key)))) is None:
                return None
            self.entries.move_to_end(place)
            entry.leases.add(lease)
        return {name: np.array(entry.arrays[name]) for name in names or entry.arrays}

    def write(self, disk: FeatureCache, lease: Lease, key: str, arrays: Arrays) -> None:
        """Hold a copy of the arrays."""
        new = _Entry({name: np.array(array) for name, array in arrays.items()}, disk, key)
        with self.lock:
            entry = self.entries.setdefault(str(disk.path(key)), new)
            entry.leases.add(lease)
            self.size += new.size if entry is new else 0
            while self.size > self.limit:
                self._evict()

    def _evict(self) -> None:
        unleased = (place for place, entry in self.entries.items() if not entry.leases)
        entry = self.entries.pop(next(unleased, next(iter(self.entries))))
        self.size -= entry.size
        if entry.leases:
            entry.disk.write(entry.key, entry.arrays)


MEMORY = Memory()
"""One for the process, so that a picture is described once for several models or fits."""
