"""Who does a node's heavy work: its own threads, or the cluster in `site.toml`."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from veilmine.errors import InputError
from veilmine.protocols.workers import Workers
from veilmine_party.config import Cluster, SiteConfig
from veilmine_party.scale import shelf

if TYPE_CHECKING:
    from veilmine_party.scale.cluster import ClusterExecutor

# While one task is on its way, a worker's thread has another to do.
_TASKS_A_THREAD = 3


@asynccontextmanager
async def hire(config: SiteConfig, home: Path) -> AsyncIterator[Workers]:
    """Afterwards, no worker holds a key or a row."""
    if config.cluster:
        async with connect(config.cluster, home) as executor:
            with closing(Workers(_TASKS_A_THREAD * sum(executor.threads.values()), executor)) as workers:
                yield workers
    else:
        try:
            with closing(Workers(config.workers or os.cpu_count() or 1)) as workers:
                yield workers
        finally:
            # These workers are threads, so their shelf is the node's own.
            shelf.clear()


def connect(cluster: Cluster, home: Path) -> "ClusterExecutor":
    if not find_spec("distributed"):
        raise InputError(
            'The [cluster] in site.toml needs Dask. In veilmine\'s folder, run: pip install ".[dask]"',
            public="The site's node lacks a library that its own cluster needs.",
        )
    from veilmine_party.scale.cluster import ClusterExecutor

    return ClusterExecutor(cluster, home)
