"""The base class of the LBP family."""

import inspect
from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property, lru_cache, partial
from itertools import product
from typing import Any, Self

import numpy as np
from pydantic import Field, SerializeAsAny, field_validator, model_validator

from lbpbench import kernels
from lbpbench.core import registry
from lbpbench.core.arrays import Array
from lbpbench.core.component import UnknownParameter
from lbpbench.core.features import Block, Blocks, Features, State, Trait, select_prefix, with_prefix
from lbpbench.core.hashing import digest
from lbpbench.core.user_code import user_code_errors
from lbpbench.descriptors import hooks
from lbpbench.descriptors.base import CodeMap, check_length
from lbpbench.descriptors.capabilities import LocalDescriptor
from lbpbench.descriptors.lbp import neighbourhoods
from lbpbench.descriptors.lbp.encoding import Encoding
from lbpbench.descriptors.lbp.local_histograms import LocalHistograms, LocalScan
from lbpbench.descriptors.lbp.mappings import Mapping
from lbpbench.descriptors.lbp.neighbourhoods import Neighbourhood
from lbpbench.descriptors.lbp.scan import Scan
from lbpbench.descriptors.lbp.volume_scan import volume_scans
from lbpbench.descriptors.offsets import Offsets
from lbpbench.descriptors.regions import HistogramDescriptor
from lbpbench.descriptors.rules.neighbours import Plane
from lbpbench.descriptors.rules.values import ALLOWED
from lbpbench.descriptors.shared import SMALL, SharedWork
from lbpbench.errors import MethodError, UserError
from lbpbench.images.colour import CHANNELS, SpaceParameter
from lbpbench.images.window_pooling import LocalFeatures

MAX_SCALES = 32

Shapes = tuple[SerializeAsAny[Neighbourhood], ...]
_TYPES = {"neighbourhood": Shapes, "channels": SpaceParameter} | {
    name: HistogramDescriptor.__annotations__[name] for name in ("regions", "weights")
}

Scans = Iterator[tuple[str, int, Scan]]
"""For each block: its name, the number of its scale, and the scan that computes it."""

QUANTILES = 512
"""Each training image gives this many evenly spaced quantiles of a rule's `sample`."""


class Pattern(HistogramDescriptor, LocalDescriptor):
    """The base class of LBP variants, each of which is a rule on a pixel and its neighbours.

    Declare each parameter as an annotated class attribute, and write `bits`. The rule is called
    once, on symbolic values, and is then compiled. It works on any neighbourhood, mapping, colour
    channels, mask, regions and windows. A subclass may also have the methods ``finish``,
    ``statistics``, ``sample`` and ``learn``. docs/own-methods.md is the guide.

    Attributes
    ----------
    neighbourhood : tuple of Neighbourhood
        The sampling points of each scale. The default is a circle of 8 points and radius 1.
    mapping : str
        The name of the mapping from codes to histogram bins.
    channels : str
        The colour space. Each channel gets histograms of its own.

    Examples
    --------
    >>> import numpy as np
    >>> import lbpbench
    >>> @lbpbench.register("darker-neighbours")
    ... class DarkerNeighbours(lbpbench.Pattern):
    ...     mapping: str = "ones"
    ...
    ...     def bits(self, g, centre):
    ...         return g < centre
    >>> peak = np.array([[0, 0, 0], [0, 9, 0], [0, 0, 0]])
    >>> lbpbench.code_map(peak, "darker-neighbours").tolist()
    [[8]]
    """

    neighbourhood: Shapes = Field(
        (),
        max_length=MAX_SCALES,
        description="The shape on which the neighbours are sampled, or a list with a shape for "
        "each scale. Several circles can also be written as `scales: 8,1 + 16,3`.",
    )
    mapping: str = Field(
        "none",
        description="The mapping from codes to histogram bins, such as `none`, `u2`, `ri` or "
        "`riu2`.",
    )
    channels: SpaceParameter = Field(
        "grey", description="The colour space. Each channel gets its own histograms."
    )

    @abstractmethod
    def bits(self, g: Any, centre: Any) -> Any:
        """Compute a pixel's code from the grey levels around the pixel.

        Parameters
        ----------
        g : Neighbours
            The grey level at each sampling point. It supports indexing and arithmetic.
        centre : Value
            The grey level of the pixel itself.

        Returns
        -------
        list of bits, or a code
            Bit p has the weight 2**p. `joint`, `mapped`, `binned`, `weighted` and `side_by_side`
            build other codes.
        """

    def describe(self, work: SharedWork, state: State) -> Blocks:
        return self._blocks_from(self._scans(work, state), state)

    def _blocks_from(self, scans: Scans, state: State) -> Blocks:
        histograms, statistics = {}, {}
        for name, _, scan in scans:
            shares, total = self._shares(scan)
            if "finish" in self._hooks:
                shares = self._finished(shares, len(scan.encoding.g), select_prefix(name, state))
            histograms[name] = Block.single(self.apply_weights(shares), total)
            for kind, values in scan.statistics().items():
                statistics[statistic_name(name, kind)] = Block.single(self._aligned(values), total)
        blocks = histograms | statistics
        check_length(sum(block.values.size for block in blocks.values()))
        if not all(np.isfinite(block.values).all() for block in blocks.values()):
            raise UserError(f"gets features that are not finite from {self.name}")
        return blocks

    def code_maps(self, work: SharedWork, state: State) -> Iterator[CodeMap]:
        return self._code_maps_from(self._scans(work, state))

    def _code_maps_from(self, scans: Scans) -> Iterator[CodeMap]:
        for name, scale, scan in scans:
            for histogram, bins in zip(scan.encoding.histograms, scan.codes().maps(), strict=True):
                label = ", ".join(filter(None, [name, histogram.name]))
                yield CodeMap(0, scale, label, bins, scan.border)

    def local_features(self, work: SharedWork, state: State) -> LocalFeatures:
        """Return the windows' histograms. The image is mirrored, so that every pixel has a code."""
        border = max(encoding.border for *_, encoding in self._encodings_under(state))
        mirrored = work.once(("mirrored", border), lambda: SharedWork(work.image.mirrored(border)))
        scans, statistics = [], [np.zeros(0)]
        for name, _, scan in self._scans(mirrored, state):
            finish = partial(
                self._finished, points=len(scan.encoding.g), learnt=select_prefix(name, state)
            )
            own_finish = finish if "finish" in self._hooks else None
            scans.append(LocalScan(scan, border - scan.border, self._merged, own_finish))
            statistics += map(self._aligned, scan.statistics().values())
        sees_colour = Trait.COLOUR not in self.ignored_traits
        return LocalHistograms(work.image, scans, np.concatenate(statistics), sees_colour)

    def check_windows(self) -> None:
        if self.region_count > 1:
            raise UserError("descriptor.regions: windows take the place of regions in this task.")

    def _merged(self, counts: Array) -> Array:
        """Convert rows of the rule's counts to the bins of the descriptor's histograms."""
        return counts

    @property
    def learns(self) -> bool:
        return "learn" in self._hooks

    @property
    def is_supervised(self) -> bool:
        return self.learns and hooks.takes_labels(self._hooks["learn"])

    def take_sample(self, work: SharedWork) -> Blocks:
        """Return quantiles of the value that `sample` names, or else the image's histogram."""
        return self._samples_from(self._scans(work, {}))

    def _samples_from(self, scans: Scans) -> Blocks:
        blocks = {}
        for name, _, scan in scans:
            if "sample" in self._hooks:
                step = scan.pixels // SMALL | 1
                strips = [strip[::step].copy() for strip in scan.sampled()]
                ordered = np.sort(np.concatenate(strips))
                picks = (2 * np.arange(QUANTILES) + 1) * len(ordered) // (2 * QUANTILES)
                sample = ordered[picks].astype(float)
            else:
                shares, _ = self._shares(scan)
                sample = self._sample_of(shares.sum(axis=0))
            blocks[name] = Block.single(sample, scan.pixels)
        return blocks

    def learn_state(self, samples: Features, labels: Array) -> State:
        """Call `learn` once for each channel and scale."""
        state, learn = State(), self._hooks["learn"]
        for name, block in samples.blocks.items():
            with user_code_errors(self.name, learn):
                learnt = hooks.call_learn(learn, block.values, labels, block.pixels)
            state |= with_prefix(name, learnt)
        return state

    def warm_up(self) -> None:
        super().warm_up()
        for encoding in map(self.encoding, self.sampling_points):
            if encoding.histograms:
                last = encoding.shortcut[0] if encoding.shortcut else encoding.coding
                kernels.loop.compiled(last, last.gives_only_bins and self.region_count == 1)
                for _, earlier in last.earlier:
                    kernels.loop.compiled(earlier)

    @cached_property
    def sampling_points(self) -> list[Offsets]:
        return [shape.rounded for shape in self.neighbourhood]

    @cached_property
    def takes_volumes(self) -> bool:
        """Whether the rule looks into other frames, with `g.in_frame`."""
        return any(self.encoding(offsets).frame_reach for offsets in self.sampling_points)

    @property
    def ignored_traits(self) -> set[Trait]:
        sees = self.channels != "grey" or self.encoding(self.sampling_points[0]).sees_colour
        return set() if sees else {Trait.COLOUR}

    def idle_parameters(self) -> list[str]:
        return [] if self.encoding(self.sampling_points[0]).depends_on_contrast else ["normalise"]

    def encoding(
        self, offsets: Offsets, learnt: State | None = None, plane: Plane = Plane.XY
    ) -> Encoding:
        """Trace the rule on one neighbourhood, or return the trace that was made before.

        Parameters
        ----------
        offsets : Offsets
            The sampling points.
        learnt : State, optional
            What `learn` returned for this scale. A rule that needs it has no codes without it.
        plane : Plane, default Plane.XY
            In a volume, the plane in which the points lie.

        Returns
        -------
        Encoding
            The programs that the kernel runs.
        """
        learnt = learnt if learnt and self._rule_learns else {}
        key = offsets, plane, *((name, array.tobytes()) for name, array in learnt.items())
        if not (encoding := self._encodings.get(key)):
            encoding = self._encodings[key] = self._traced(offsets, learnt, plane)
        return encoding

    def _traced(self, offsets: Offsets, learnt: State, plane: Plane) -> Encoding:
        encoding = Encoding(offsets, lambda name: _mapping(name or self.mapping), plane)
        g, keepers = encoding.g, {}
        if learnt or not self._rule_learns:
            keepers = {"bits": encoding.keep_codes, "statistics": encoding.keep_statistics}
        for name, keep in (keepers | {"sample": encoding.keep_sample}).items():
            if rule := self._hooks.get(name):
                with user_code_errors(self.name, rule, ALLOWED):
                    keep(hooks.call(rule, g, g.centre, state=lambda: hooks.copied(learnt)))
        check_length(self.region_count * sum(each.size for each in encoding.histograms))
        return encoding

    @cached_property
    def _rule_learns(self) -> bool:
        rules = (self._hooks[name] for name in ("bits", "statistics") if name in self._hooks)
        return any(hooks.takes_parameter(rule, "state") for rule in rules)

    @cached_property
    def _encodings(self) -> dict[tuple[Any, ...], Encoding]:
        """The traced rules. Equal built-in descriptors share them, since tracing takes time."""
        if self._rule_learns or not type(self).__module__.startswith("lbpbench."):
            return {}
        rule = type(self), type(self).bits
        return _shared_encodings(rule, repr(self.spec), registry.plugin_versions())

    def _encodings_under(self, state: State) -> Iterator[tuple[str, int, Encoding]]:
        """Yield the colour channel, the scale's number and the traced rule of each block."""
        for colour, (scale, offsets) in product(
            CHANNELS[self.channels], enumerate(self.sampling_points)
        ):
            learnt = select_prefix(block_name(colour, scale), state)
            yield colour, scale, self.encoding(offsets, hooks.copied(learnt))

    def _scans(self, work: SharedWork, state: State) -> Scans:
        for colour, scale, encoding in self._encodings_under(state):
            scan: Scan
            if self.takes_volumes:
                [scan] = volume_scans(work, self.channels, colour, [encoding], self.normalise)
            elif encoding.frame_reach:
                raise MethodError(f"{self.name} uses g.in_frame, so its `sample` must use it too.")
            else:
                scan = Scan(work, work.channels(self.channels)[colour], encoding, self.normalise)
            yield block_name(colour, scale), scale, scan

    def _sample_of(self, histogram: Array) -> Array:
        """Return what `learn` receives from a training image's histogram."""
        return histogram

    def _aligned(self, statistics: Array) -> Array:
        """Return a list of statistics in the order in which the features hold it."""
        return statistics

    def _shares(self, scan: Scan) -> tuple[Array, int]:
        """Return the counts of shape (regions, bins) divided by their total, and that total."""
        total = scan.pixels * len(scan.encoding.histograms)
        return scan.counts(self.regions) / total, total

    @cached_property
    def _hooks(self) -> dict[str, Any]:
        """The optional methods that the subclass has. A parameter of such a name does not count."""
        names = "bits", "finish", "statistics", "sample", "learn"
        return {name: getattr(self, name) for name in names if hasattr(type(self), name)}

    def _finished(self, shares: Array, points: int, learnt: State) -> Array:
        finish, learnt = self._hooks["finish"], hooks.copied(learnt)
        offers = {"points": lambda: points, "state": lambda: learnt}
        with user_code_errors(self.name, finish):
            return np.array(
                [hooks.checked_vector(hooks.call(finish, row, **offers)) for row in shares]
            )

    @cached_property
    def code_fingerprint(self) -> str:
        rules = [self.encoding(offsets).fingerprint for offsets in self.sampling_points]
        if self._rule_learns:  # It cannot be traced yet, and may name any of the user's mappings.
            own = (entry for entry in registry.ENTRIES["mapping"].values() if entry.fingerprint)
            rules += sorted(entry.fingerprint for entry in own)
        return digest(super().code_fingerprint, rules, _mapping(self.mapping).fingerprint)

    def __init_subclass__(cls, **options: Any) -> None:
        """Let a subclass give an inherited parameter another default, but not another type."""
        super().__init_subclass__(**options)
        for name in cls.__annotations__.keys() & _TYPES.keys():
            cls.__annotations__[name] = _TYPES[name]

    @classmethod
    def setting_names(cls, given: dict[str, Any]) -> list[str]:
        own = cls.parameters()
        if "neighbourhood" not in own:
            return own
        return [*own, *neighbourhoods.keys(cls._with_default(given))]

    @classmethod
    def normalise_settings(cls, name: str, given: dict[str, Any]) -> dict[str, Any]:
        """Accept `scales` for a list of circles, and a shape's parameters beside its name."""
        if "neighbourhood" in cls.not_parameters:
            return super().normalise_settings(name, given)
        settings, valid = cls._with_default(given), cls.setting_names(given)
        if unknown := settings.keys() - set(map(registry.normalised_name, valid)):
            raise UnknownParameter(cls.kind, name, min(unknown), valid)
        own = {
            k: settings.pop(k)
            for k in map(registry.normalised_name, cls.parameters())
            if k in settings
        }
        # A class may declare a shape's parameter, such as radius, to give it another default.
        declared = [k for k in neighbourhoods.keys(own) if k in cls.model_fields]
        values = {key: own.get(key, cls.model_fields[key].default) for key in declared}
        own["neighbourhood"] = neighbourhoods.from_settings(own["neighbourhood"], settings, values)
        return super().normalise_settings(name, own)

    @classmethod
    def _with_default(cls, given: dict[str, Any]) -> dict[str, Any]:
        default = cls.model_fields["neighbourhood"].default or "circle"
        return {"neighbourhood": default} | {
            registry.normalised_name(k): v for k, v in given.items()
        }

    @field_validator("mapping", mode="before")
    @classmethod
    def _known_mapping(cls, given: Any) -> str:
        if "uniform" in str(given).casefold() and str(given) not in registry.names("mapping"):
            raise ValueError("write u2 (scikit-image's nri_uniform) or riu2 (its uniform).")
        return registry.find("mapping", str(given)).name

    @model_validator(mode="after")
    def _check(self) -> Self:
        if list(inspect.signature(self.bits).parameters)[:1] in (["centre"], ["center"]):
            raise UserError(f"{self.name}: bits takes the neighbours first: bits(self, g, centre).")
        if self._rule_learns and not (self.learns and "sample" in self._hooks):
            raise UserError(
                f"{self.name}: its rule takes `state`, so it needs sample and learn too."
            )
        encodings = map(self.encoding, self.sampling_points)
        bins = sum(histogram.size for encoding in encodings for histogram in encoding.histograms)
        check_length(bins * self.region_count * len(CHANNELS[self.channels]))
        return self


def statistic_name(block: str, statistic: str) -> str:
    """Return the name of the block that holds one statistic of a histogram's scale."""
    return f"{block}: {statistic}"


def block_name(colour: str, scale: int) -> str:
    """Return the name of the histogram of one colour channel at one scale, counted from 0."""
    return f"scale {scale + 1}" if colour == "grey" else f"{colour}, scale {scale + 1}"


@lru_cache(maxsize=128)
def _shared_encodings(rule: Any, spec: str, plugins: Any) -> dict[tuple[Any, ...], Encoding]:
    """Return the same dict for the same arguments. A mapping may come from one of the plugins."""
    return {}


def _mapping(name: str) -> Mapping:
    entry = registry.find("mapping", name)
    return _built_mapping(name, entry.target, entry.fingerprint)


@lru_cache(maxsize=64)
def _built_mapping(name: str, kind: Any, fingerprint: str) -> Mapping:
    """Build each mapping once, because its tables take time to make."""
    return Mapping.build(name)
