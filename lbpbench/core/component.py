"""The base class of datasets, protocols, descriptors, neighbourhoods, classifiers and the like."""

import threading
from collections.abc import Iterable
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, get_args, get_origin

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    WrapValidator,
    model_serializer,
)

from lbpbench.core import registry
from lbpbench.core.code_digests import module_digest
from lbpbench.core.hashing import digest, version
from lbpbench.errors import UserError, suggestion

Words = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]
"""The type of a parameter that takes a list of strings, or a single string in place of a list."""


def number_or_auto(wanted: str) -> WrapValidator:
    """Return a validator that gives one message for a value that is neither `auto` nor valid."""

    def check(value: Any, validate: Any) -> Any:
        try:
            return validate(value)
        except ValueError:
            raise ValueError(f"write auto, or {wanted}, not {value!r}.") from None

    return WrapValidator(check)


# pydantic finishes building a class on first use. In some versions that step is not thread-safe.
_building = threading.RLock()


class UnknownParameter(UserError):
    """The error for a parameter that a component does not have.

    Parameters
    ----------
    kind, name : str
        The component's kind and its registered name.
    key : str
        The unknown parameter. The attribute `key` holds the dotted form, such as
        `descriptor.raduis`.
    valid : iterable of str
        The parameters that the component accepts, from which a correction is suggested.
    """

    def __init__(self, kind: str, name: str, key: str, valid: Iterable[str]) -> None:
        self.key = f"{kind}.{key}"
        remedy = suggestion(key, valid)
        if key[:1].isdigit():
            remedy = 'Inside { }, YAML splits a value at each comma: quote it, as in scales: "8,1".'
        super().__init__(f"{self.key}: {name} has no such parameter. {remedy}")


class Component(BaseModel):
    """A part of an experiment that a config can name, together with its parameters.

    A component is an immutable pydantic model whose fields are its parameters. Create one with
    `build`. To keep start-up fast, a subclass imports any heavy library inside the method that uses
    the library, and never at the top of its module.

    Attributes
    ----------
    kind : str
        The component's kind in the registry, such as `descriptor`.
    libraries : dict of str to str
        The libraries that affect the results. Each key is a module to import, and its value is the
        distribution whose version becomes part of the `fingerprint`.
    citation : str
        The publication that describes the method, if there is one.
    not_parameters : tuple of str
        The inherited fields that this class does not use, and that a config therefore cannot set.
    name : str
        The registered name. It is empty for an internal component, which no config can name.

    Examples
    --------
    >>> from lbpbench.learners.classifier import Classifier
    >>> knn = Classifier.build({"name": "KNN", "k": "3"})
    >>> knn.name, knn.k
    ('knn', 3)
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    kind: ClassVar[str]
    libraries: ClassVar[dict[str, str]] = {}
    citation: ClassVar[str] = ""
    not_parameters: ClassVar[tuple[str, ...]] = ()

    name: str = ""

    @classmethod
    def build(cls, settings: Any) -> Self:
        """Create a component of this kind from its settings.

        Parameters
        ----------
        settings : str, dict or Component
            A registered name, or a dict with `name` and parameters. A dict with the key `join`
            needs no name. An instance of this class is returned unchanged.

        Returns
        -------
        Component
            An instance of the class that is registered under the name.

        Raises
        ------
        UserError
            If the name or a parameter is not valid, or if a plugin's class cannot be instantiated.
        """
        if isinstance(settings, cls):
            return settings
        given = dict(settings) if isinstance(settings, dict) else {"name": settings}
        entry = registry.find(cls.kind, given.pop("name", "join" if "join" in given else None))
        chosen: type[Self] = entry.load()
        try:
            with _building:
                if chosen.__abstractmethods__:
                    missing = " and ".join(sorted(chosen.__abstractmethods__))
                    raise UserError(f"{cls.kind}: {entry.name} must define the method {missing}.")
                return chosen(
                    name=entry.name, **chosen.normalise_settings(entry.name, entry.preset | given)
                )
        except ValidationError as error:
            raise UserError(_explain(chosen, error.errors()[0])) from None
        except TypeError as error:
            if not entry.fingerprint:
                raise
            remedy = "Declare each parameter as a class attribute, with a plain type."
            raise UserError(f"{cls.kind}: {entry.name} failed: {error}. {remedy}") from error

    @classmethod
    def parameters(cls) -> list[str]:
        """Return the names of the parameters that this class declares."""
        return [key for key in cls.model_fields if key not in ("name", *cls.not_parameters)]

    @classmethod
    def setting_names(cls, given: dict[str, Any]) -> list[str]:
        """Return the name of every setting that is allowed together with the `given` settings.

        By default these are the `parameters`. A subclass may add others. For example, a pattern
        also accepts the parameters of the neighbourhood that `given` names.
        """
        return cls.parameters()

    @classmethod
    def normalise_settings(cls, name: str, given: dict[str, Any]) -> dict[str, Any]:
        """Return the settings with their keys and literal choices in the declared spelling.

        Spellings are compared by `registry.normalised_name`, so letter case does not matter.

        Parameters
        ----------
        name : str
            The component's registered name, for error messages.
        given : dict
            The parameters as the user wrote them, without `name`.

        Raises
        ------
        UnknownParameter
            If a key is not a parameter of this class.
        """
        declared = {registry.normalised_name(key): key for key in cls.parameters()}
        arranged = {}
        for key, value in given.items():
            field = key if key in declared.values() else declared.get(registry.normalised_name(key))
            if field is None:
                raise UnknownParameter(cls.kind, name, key, cls.parameters())
            choices = {registry.normalised_name(choice): choice for choice in _choices(cls, field)}
            is_word = isinstance(value, str)
            arranged[field] = (
                choices.get(registry.normalised_name(value), value) if is_word else value
            )
        return arranged

    @classmethod
    def resolve_paths(cls, given: dict[str, Any], folder: Path) -> dict[str, Any]:
        """Return the settings with every relative path resolved against `folder`."""
        return given

    def idle_parameters(self) -> list[str]:
        """Return the parameters that have no effect, given the values of the other parameters."""
        return []

    def warm_up(self) -> None:
        """Load what the component needs in advance, so that the workers do not each load it."""
        for module in self.libraries:
            import_module(module)

    @cached_property
    def spec(self) -> dict[str, Any]:
        """The name and every parameter, including defaults, as values that JSON can store."""
        return self.model_dump(mode="json")

    @model_serializer(mode="wrap")
    def _only_parameters(self, dump: Any) -> Any:
        return {key: value for key, value in dump(self).items() if key not in self.not_parameters}

    @cached_property
    def fingerprint(self) -> str:
        """A digest that changes whenever this component might give a different result."""
        return digest(self.spec, self.code_fingerprint)

    @cached_property
    def code_fingerprint(self) -> str:
        """The part of `fingerprint` that does not depend on the parameters.

        The digest covers the component's code in this package, the code of its plugin if it has
        one, and the versions of NumPy and of its `libraries`.
        """
        modules = {kind.__module__ for kind in type(self).__mro__}
        own = module_digest(*sorted(name for name in modules if name.startswith("lbpbench.")))
        versions = [version(library) for library in ("numpy", *self.libraries.values())]
        origin = (
            registry.find(self.kind, self.name).fingerprint if self.name else type(self).__name__
        )
        return digest(own, origin, versions)

    def __reduce__(self) -> tuple[Any, ...]:
        if not self.name:  # No config can name an internal component.
            return partial(type(self), **self.spec), ()
        # A worker rebuilds the component by name, because a plugin's class may not be importable.
        return build_component, (self.kind, self.spec)


def build_component(kind: str, spec: dict[str, Any]) -> Any:
    """Build a component of any kind from a mapping with its `name` and its parameters."""
    return registry.find(kind, spec.get("name")).load().build(spec)


def has_parameter(kind: str, settings: dict[str, Any], key: str) -> bool:
    """Return whether the component that `settings` names accepts the parameter `key`."""
    entry = registry.find(kind, settings.get("name"))
    names = entry.load().setting_names(entry.preset | settings)
    return registry.normalised_name(key) in map(registry.normalised_name, names)


def _choices(model: type[Component], key: str) -> list[str]:
    """Return the values that the `Literal` annotation of a field allows, if it has one."""
    annotation = model.model_fields[key].annotation
    literals = [part for part in (annotation, *get_args(annotation)) if get_origin(part) is Literal]
    return [str(choice) for literal in literals for choice in get_args(literal)]


def _explain(model: type[Component], error: Any) -> str:
    """Turn one of pydantic's validation errors into a message for the user."""
    key, given = str(error["loc"][0]) if error["loc"] else "", error["input"]
    where = f"{model.kind}.{key}" if key else model.kind
    if error["type"] == "value_error":
        return f"{where}: {error['ctx']['error']}"
    if error["type"] == "missing":
        return f"{where}: a value is needed."
    if error["type"] == "literal_error":
        return f"{where}: {given!r} is not valid. {suggestion(str(given), _choices(model, key))}"
    message = f"{where}: {error['msg'].replace('Input should', 'must')}, not {given!r:.60}."
    if isinstance(given, list) and len(error["loc"]) == 1:
        message += f" To try several values, list them under grid: as {where}."
    return message
