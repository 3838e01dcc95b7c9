"""The store's modules, for commands. Each is imported when it is first used, so that help is instant."""

import importlib
from typing import TYPE_CHECKING

__all__ = ["audit", "cameras", "destinations", "erasure", "exclusions", "following", "lists", "people", "photos"]
__all__ += ["pictures", "tokens", "users"]

if TYPE_CHECKING:
    from device.store import (
        audit,
        cameras,
        destinations,
        erasure,
        exclusions,
        following,
        lists,
        people,
        photos,
        pictures,
        tokens,
        users,
    )
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(name)
        return importlib.import_module(f"device.store.{name}")
