"""Any scikit-learn classifier as one of ours."""

from contextlib import suppress
from functools import partial
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field, create_model

from ..core import Array
from ..errors import UserError
from .base import Examples
from .linear import estimator_scores
from .vectors import Scorer, VectorClassifier


class _Wrapped(VectorClassifier):
    libraries = {"sklearn": "scikit-learn"}
    prototype: ClassVar[Any]

    def fit_vectors(self, vectors: Array, training: Examples) -> tuple[Scorer, dict[str, Any]]:
        from sklearn.base import clone

        given = {key: getattr(self, key) for key in self.parameters() if key != "transform"}
        try:
            estimator = clone(self.prototype).set_params(**given)
            # An unseeded estimator would give another figure on each run.
            unset = [key for key, value in estimator.get_params().items() if value is None]
            estimator.set_params(**{key: 0 for key in unset if key.endswith("random_state")})
            return partial(estimator_scores, estimator.fit(vectors, training.row_labels)), {}
        except Exception as error:
            raise UserError(f"{self.name} failed: {type(error).__name__}: {error}") from error


def _typed(value: Any) -> Any:
    """A config holds text, and scikit-learn declares no types."""
    if isinstance(value, list | tuple):
        return tuple(map(_typed, value))
    if not isinstance(value, str):
        return value
    for convert in int, float:
        with suppress(ValueError):
            return convert(value)
    return {"true": True, "false": False, "none": None, "null": None}.get(value.lower(), value)


def wrap(estimator: Any) -> type[VectorClassifier]:
    """A classifier whose parameters are the estimator's plain ones."""
    if not all(hasattr(estimator, method) for method in ("fit", "predict", "get_params")):
        raise UserError(
            "register takes a VectorDescriptor, a Neighbourhood or a scikit-learn classifier."
        )
    fields: dict[str, Any] = {
        key: (Annotated[Any, BeforeValidator(_typed)], Field(value))
        for key, value in estimator.get_params().items()
        if isinstance(value, int | float | str | None) and key not in VectorClassifier.model_fields
    }
    name = type(estimator).__name__
    wrapped = create_model(name, __base__=_Wrapped, __doc__=f"scikit-learn's {name}.", **fields)
    wrapped.prototype = estimator
    return wrapped
