"""The directories and the workers with which a command does its work."""

import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

from lbpbench.config import plugins
from lbpbench.core.directories import Directories, use_cache
from lbpbench.core.progress import progress
from lbpbench.descriptors.base import Descriptor
from lbpbench.descriptors.capabilities import fetch_files
from lbpbench.features import eviction
from lbpbench.features.cache import Cache
from lbpbench.images.window_pooling import PartMapper
from lbpbench.parallel.workers import Workers


class Workspace:
    """A context manager that holds the cache and the workers for the length of one command.

    Parameters
    ----------
    directories : Directories
        Where the data, the cache and the results are.
    jobs : int, optional
        The number of local workers. The default is the number of available cores.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then take the place of the local ones.
    may_download : callable, optional
        A function that gets a question, and says whether a missing file may be downloaded.
    is_fresh : bool, default False
        Whether to reuse no cached features and no stored results.
    """

    def __init__(
        self,
        directories: Directories,
        jobs: int | None = None,
        scheduler: str | None = None,
        may_download: Callable[[str], bool] = lambda question: False,
        is_fresh: bool = False,
    ) -> None:
        self.directories, self.may_download, self.is_fresh = directories, may_download, is_fresh
        self._endings = ExitStack()
        set_up = partial(_set_up, directories.cache, list(plugins.loaded))
        self.local = self.workers = Workers(jobs, set_up)
        use_cache(directories.cache)
        if scheduler:
            from lbpbench.parallel.cluster import Cluster

            self.workers = Cluster(scheduler, directories.cache, set_up)

    @cached_property
    def cache(self) -> Cache:
        """The cache, which is locked only from its first use. A long `predict` never locks it."""
        self._endings.enter_context(eviction.in_use(self.directories.cache))
        cache = Cache(self.directories.cache)
        if self.is_fresh:
            cache = cache.new_empty_cache()
            self._endings.callback(shutil.rmtree, cache.folder, ignore_errors=True)
        return cache

    def fetch_files(self, descriptors: Iterable[Descriptor]) -> None:
        """Fetch the files that descriptors lack. Call this before asking for their fingerprints."""
        for descriptor in descriptors:
            fetch_files(descriptor, self.may_download)

    def part_mapper(self, uses: Sequence[Descriptor] = ()) -> PartMapper:
        """Return a function that maps over the parts of one image, with a progress bar.

        The workers are threads, unless `uses` names the descriptors that processes would need.
        """

        def each(
            function: Callable[[Any], Any], parts: Sequence[Any], action: str
        ) -> Iterator[Any]:
            with progress(action, len(parts) if parts[1:] else 0, "part") as advance:
                for result in self.local.stream(function, parts, uses):
                    advance(1)
                    yield result

        return each

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.workers.close()
        self._endings.close()


def _set_up(cache: Path, plugin_files: list[Path]) -> None:
    """Tell a worker that has inherited nothing about the cache and the plugins."""
    use_cache(cache)
    plugins.load(plugin_files)
