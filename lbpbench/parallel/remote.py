"""Sending a function to a spawned process or a Dask worker, which inherits no state."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from lbpbench.core.component import Component
from lbpbench.errors import UserError
from lbpbench.parallel.cores import one_thread_each


class Parcel(NamedTuple):
    """A function, with the fingerprints of the components that it uses.

    Both stay pickled until `set_up` has loaded the plugins that they may name.
    """

    set_up: Callable[[], None]
    fingerprints: bytes
    function: bytes

    @classmethod
    def of(
        cls, set_up: Callable[[], None], function: Callable[[Any], Any], uses: Sequence[Component]
    ) -> "Parcel":
        """Pack a function that uses these components."""
        one_of_each = {(component.kind, component.name): component for component in uses}
        fingerprints = [(component, component.fingerprint) for component in one_of_each.values()]
        return cls(set_up, pickle.dumps(fingerprints), pickle.dumps(function))

    @contextmanager
    def opened(self) -> Iterator[Callable[[Any], Any]]:
        """Yield the function, after checking that its components have the sender's code."""
        self.set_up()
        used = pickle.loads(self.fingerprints)
        if others := [part.name for part, expected in used if part.fingerprint != expected]:
            raise UserError(f"A worker has another version of the code of {', '.join(others)}.")
        with one_thread_each([component for component, _ in used]):
            yield pickle.loads(self.function)


def spread(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    """Call a function with a tuple of arguments. Unlike a lambda, this can be pickled."""
    return function(*arguments)
