"""A child that fetches and converts one voice of the catalogue. Only the converted file is kept."""

import os
import shutil

from evenvox.engine.models.common import cache
from evenvox.engine.models.piper import store
from evenvox.engine.processes.companion import run_briefed


def fetch(name: str) -> bool:
    downloads = store.fetched_folder() / ".downloads"
    os.environ["HF_HUB_CACHE"] = str(downloads)  # its client reads this as it is imported

    def make() -> bytes:
        """Under the folder's lock, so no other server is using the downloads."""
        try:
            return store.convert_published(name)
        finally:
            shutil.rmtree(downloads, ignore_errors=True)

    cache.filled(store.fetched_path(name), make)
    return True


if __name__ == "__main__":
    run_briefed(str, fetch)
