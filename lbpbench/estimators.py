"""The descriptors, the classifiers and the whole pipeline as scikit-learn estimators."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from lbpbench.config.plugins import refresh_fingerprints
from lbpbench.config.task_options import TaskOptions
from lbpbench.core import registry
from lbpbench.core.arrays import Array
from lbpbench.core.component import Component, UnknownParameter, build_component
from lbpbench.core.dataset import connected_components
from lbpbench.core.features import ASSUMED_PIXELS, Block, Features
from lbpbench.core.predictions import Predictions
from lbpbench.datasets.duplicates.pictures import same_picture
from lbpbench.datasets.duplicates.search import Signature, search_duplicates
from lbpbench.descriptors.base import Descriptor
from lbpbench.errors import UserError
from lbpbench.learners.base import Examples, labels_of
from lbpbench.learners.classifier import Classifier
from lbpbench.parallel.workers import Workers
from lbpbench.pipeline.fitting import Pipeline
from lbpbench.pipeline.image_sets import ImagesInMemory
from lbpbench.tasks.regression.targets import LARGEST


class _Adapter(BaseEstimator):
    """An estimator that wraps one component.

    It keeps the name and the parameters as they were given, because scikit-learn's `clone` would
    reset those of a pydantic model.
    """

    name: str
    _base: ClassVar[type[Component]]
    _parameters: dict[str, Any]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"name": self.name} | self._parameters

    def set_params(self, **parameters: Any) -> Self:
        settings = self.get_params() | parameters
        try:
            self._base.build(settings)
        except UnknownParameter:
            raise
        except (UserError, TypeError):  # scikit-learn leaves a wrong value for `fit` to refuse.
            pass
        self.name = settings.pop("name")
        self._parameters = settings
        return self


class DescriptorTransformer(TransformerMixin, _Adapter):
    """Turn images into rows of features.

    This is a scikit-learn transformer. It averages an image's views, such as pyramid levels, and
    appends any directional vectors to the histograms as plain columns. To keep views and vectors
    separate, as ``lbpbench run`` does, use `TextureClassifier`.

    Parameters
    ----------
    name : str, default "lbp"
        The name of a built-in or registered descriptor.
    **parameters
        The descriptor's parameters, such as ``b=0.4``.

    Examples
    --------
    >>> import numpy as np
    >>> from lbpbench import DescriptorTransformer
    >>> DescriptorTransformer("lbp-riu2").fit_transform([np.eye(8), np.eye(12)]).shape
    (2, 10)
    """

    _base = Descriptor

    def __init__(self, name: str = "lbp", **parameters: Any) -> None:
        self.name, self._parameters = name, parameters

    def fit(self, X: Sequence[Any], y: Any = None) -> Self:
        """Learn the descriptor's state, if it has any.

        Parameters
        ----------
        X : sequence of arrays, Pillow images or paths
            The training images, which may differ in size.
        y : array-like of shape (images,), optional
            The classes, for a descriptor that learns from them.

        Returns
        -------
        self
            The fitted transformer.
        """
        refresh_fingerprints(only_if_redefined=True)
        images, descriptor = _images(X), Descriptor.build(self.get_params())
        if y is not None and descriptor.learns:
            check_consistent_length(X, y)
            images = _images(X, np.unique(column_or_1d(y, warn=True), return_inverse=True)[1])
        self.descriptor_, self.state_ = descriptor, images.learn(descriptor)
        self.n_features_out_ = self.describe(list(islice(X, 1))).length
        return self

    def describe(self, X: Sequence[Any]) -> Features:
        """Compute the features of images, with their blocks and views kept apart.

        Parameters
        ----------
        X : sequence of arrays, Pillow images or paths
            The images.

        Returns
        -------
        Features
            The named blocks, with a row for each view of each image.
        """
        check_is_fitted(self)
        return _images(X).features(self.descriptor_, self.state_, None)

    def transform(self, X: Sequence[Any]) -> Array:
        """Compute one row of features for each image.

        Parameters
        ----------
        X : sequence of arrays, Pillow images or paths
            The images.

        Returns
        -------
        ndarray of shape (images, features)
            The mean of each image's views.
        """
        features = self.describe(X)
        return features.mean_over_views(features.matrix())

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Name the output's columns, which also makes scikit-learn offer `set_output`.

        Parameters
        ----------
        input_features : ignored
            Images have no named features.

        Returns
        -------
        ndarray of str
            Names such as ``lbp_0``.
        """
        check_is_fitted(self)
        return np.array(
            [f"{self.descriptor_.name}_{k}" for k in range(self.n_features_out_)], object
        )

    def __sklearn_tags__(self) -> Any:
        return _for_images(super().__sklearn_tags__())


class _ClassifierMethods(ClassifierMixin):
    """The methods of a scikit-learn classifier, in terms of `Predictions`."""

    _predictions: Callable[..., Predictions]

    def _class_numbers(self, y: Any) -> Array:
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise UserError("There is only one class; a classifier needs two or more.")
        return np.asarray(labels)

    def decision_function(self, X: Any) -> Array:
        """Score each class.

        Parameters
        ----------
        X : sequence
            Inputs of the kind that `fit` takes.

        Returns
        -------
        ndarray of shape (inputs, classes), or (inputs,) for two classes
            The scores. For two classes, this is the second score minus the first.
        """
        scores = self._predictions(X).scores
        assert scores is not None
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> Array:
        """Predict the class of each input. No input is called unknown.

        Parameters
        ----------
        X : sequence
            Inputs of the kind that `fit` takes.

        Returns
        -------
        ndarray of shape (inputs,)
            An element of ``classes_`` for each input.
        """
        values = self._predictions(X).values
        return np.asarray(self.classes_[values])


class FeatureClassifier(_ClassifierMethods, _Adapter):
    """Classify rows of features with one of lbpbench's classifiers.

    Parameters
    ----------
    name : str, default "lrc"
        The name of a built-in or registered classifier.
    **parameters
        The classifier's parameters, such as ``transform="sqrt"``.

    Examples
    --------
    >>> from lbpbench import FeatureClassifier
    >>> classifier = FeatureClassifier("chi-square").fit([[0.9, 0.1], [0.2, 0.8]], ["oak", "ash"])
    >>> classifier.predict([[0.7, 0.3]]).tolist()
    ['oak']
    """

    _base = Classifier

    def __init__(self, name: str = "lrc", **parameters: Any) -> None:
        self.name, self._parameters = name, parameters

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the classifier.

        Parameters
        ----------
        X : array-like of shape (samples, features)
            The training rows.
        y : array-like of shape (samples,)
            Their classes.

        Returns
        -------
        self
            The fitted classifier.
        """
        rows, y = validate_data(self, X, y, dtype=float)
        training = Examples(_as_features(rows), self._class_numbers(y), np.arange(len(rows)))
        classifier = Classifier.build(self.get_params())
        classifier.check_features(training.features)
        self.state_ = Workers(1).call(partial(classifier.fit, training))
        self.classifier_ = classifier
        return self

    def _predictions(self, X: Any) -> Predictions:
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=float, reset=False)
        return self.classifier_.predict(self.state_, _as_features(rows))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        classifier = Classifier.build(self.get_params())
        tags.input_tags.positive_only = classifier.needs_histograms
        # scikit-learn's checks use data with few dimensions, which suits only these two.
        tags.classifier_tags.poor_score = classifier.name not in ("svm", "lda")
        return tags


class _PipelineEstimator(BaseEstimator):
    """An estimator that fits the same `Pipeline` to images as ``lbpbench run`` does."""

    descriptor: Any

    def _fit_pipeline(
        self, task_name: str, learner: Any, X: Sequence[Any], targets: Array, groups: Any = None
    ) -> None:
        refresh_fingerprints(only_if_redefined=True)
        task, images = registry.task(task_name), _images(X, targets)
        kind = task.learner_kind
        for_descriptor = _settings_of("descriptor", self.descriptor)
        for_learner = _settings_of(kind, learner)
        descriptor = build_component(
            "descriptor", for_descriptor or {"name": task.default_for("descriptor", for_learner)}
        )
        learner = build_component(
            kind, for_learner or {"name": task.default_for(kind, for_descriptor)}
        )
        pipeline = Pipeline((), descriptor, task.run_learner(descriptor, learner, TaskOptions()))
        duplicates = _duplicate_groups(images, labels_of(targets))
        images = replace(
            images, groups=duplicates if groups is None else _merged_groups(duplicates, groups)
        )
        self.pipeline_ = Workers(1).call(partial(pipeline.fit, images))

    def _predictions(self, X: Sequence[Any]) -> Predictions:
        check_is_fitted(self)
        return self.pipeline_.predict(_images(X))

    def __sklearn_tags__(self) -> Any:
        return _for_images(super().__sklearn_tags__())


class TextureClassifier(_ClassifierMethods, _PipelineEstimator):
    """Classify images, with the predictions that ``lbpbench run`` would give.

    Parameters
    ----------
    descriptor : str or DescriptorTransformer, optional
        The descriptor. The default is the recommended recipe's.
    classifier : str or FeatureClassifier, optional
        The classifier. The default is the one that suits the descriptor.

    Examples
    --------
    >>> import numpy as np
    >>> from skimage import data
    >>> from lbpbench import TextureClassifier
    >>> strips = [*np.split(data.brick()[:256], 4), *np.split(data.grass()[:256], 4)]
    >>> labels = ["brick"] * 4 + ["grass"] * 4
    >>> classifier = TextureClassifier("clbp", "chi-square").fit(strips, labels)
    >>> classifier.predict([data.grass()[256:]]).tolist()
    ['grass']
    """

    def __init__(
        self,
        descriptor: str | DescriptorTransformer | None = None,
        classifier: str | FeatureClassifier | None = None,
    ) -> None:
        self.descriptor, self.classifier = descriptor, classifier

    def fit(self, X: Sequence[Any], y: Any) -> Self:
        """Fit the descriptor and the classifier, and calibrate the probabilities.

        Parameters
        ----------
        X : sequence of arrays, Pillow images or paths
            The training images, which may differ in size.
        y : array-like of shape (images,)
            Their classes.

        Returns
        -------
        self
            The fitted classifier.
        """
        y = column_or_1d(y, warn=True)
        check_consistent_length(X, y)
        self._fit_pipeline("classification", self.classifier, X, self._class_numbers(y))
        return self

    def predict_proba(self, X: Sequence[Any]) -> Array:
        """Estimate each class's probability, as calibrated on held-out training images.

        Parameters
        ----------
        X : sequence of arrays, Pillow images or paths
            The images.

        Returns
        -------
        ndarray of shape (images, classes)
            The probabilities, in the order of ``classes_``.
        """
        if (probabilities := self._predictions(X).probabilities) is None:
            raise UserError(
                "Probabilities need a class with two training images for validation, "
                "and a descriptor that does not learn from the labels."
            )
        return probabilities


class TextureRegressor(RegressorMixin, _PipelineEstimator):
    """Predict a number for each image, as ``lbpbench run --task regression`` would.

    Parameters
    ----------
    descriptor : str or DescriptorTransformer, optional
        The descriptor. The default is the recommended recipe's.
    regressor : str or dict, optional
        A regressor's name, or its settings as in ``{"name": "knn", "k": 3}``. The default is
        ``weighed-cues``.

    Examples
    --------
    >>> import numpy as np
    >>> from scipy.ndimage import gaussian_filter
    >>> from lbpbench import TextureRegressor
    >>> sizes = np.linspace(0.5, 2, 20)
    >>> noise = np.random.default_rng(0).random((20, 64, 64))
    >>> images = list(map(gaussian_filter, noise, sizes))
    >>> regressor = TextureRegressor("lbp-riu2").fit(images[::2], sizes[::2])
    >>> regressor.score(images[1::2], sizes[1::2]) > 0.9
    True
    """

    def __init__(
        self,
        descriptor: str | DescriptorTransformer | None = None,
        regressor: str | dict[str, Any] | None = None,
    ) -> None:
        self.descriptor, self.regressor = descriptor, regressor

    def fit(self, X: Sequence[Any], y: Any, groups: Any = None) -> Self:
        """Fit the descriptor and the regressor, and measure the errors on held-out images.

        Parameters
        ----------
        X : sequence of arrays, Pillow images or paths
            The training images, which may differ in size.
        y : array-like of shape (images,)
            Their targets.
        groups : array-like of shape (images,), optional
            Images with the same value, such as those of one specimen, stay together in validation.

        Returns
        -------
        self
            The fitted regressor.
        """
        targets = np.asarray_chkfinite(column_or_1d(y, warn=True), float)
        check_consistent_length(X, targets, groups)
        if abs(targets).max(initial=0) >= LARGEST:
            raise UserError(f"A target is beyond the limit of {LARGEST:g}.")
        self._fit_pipeline("regression", self.regressor, X, targets, groups)
        return self

    def predict(self, X: Sequence[Any]) -> Array:
        """Predict the target of each image.

        Parameters
        ----------
        X : sequence of arrays, Pillow images or paths
            The images.

        Returns
        -------
        ndarray of shape (images,)
            The predicted numbers.
        """
        return self._predictions(X).values

    def predict_interval(self, X: Sequence[Any]) -> Array:
        """Compute a 95% prediction interval for each image.

        Parameters
        ----------
        X : sequence of arrays, Pillow images or paths
            The images.

        Returns
        -------
        ndarray of shape (images, 2)
            The low and the high end of each interval.
        """
        if (found := self._predictions(X)).low is None or found.high is None:
            raise UserError("Intervals need three training images that are not duplicates.")
        return np.column_stack([found.low, found.high])


def _settings_of(kind: str, part: Any) -> dict[str, Any]:
    """Return the name and the parameters of an estimator's part, or {} if none was given."""
    if part is None or isinstance(part, str):
        return {"name": part} if part else {}
    if isinstance(part, dict):
        return part
    if isinstance(part, _Adapter) and part._base.kind == kind:
        return part.get_params()
    adapters = {
        "descriptor": " or a DescriptorTransformer",
        "classifier": " or a FeatureClassifier",
    }
    raise UserError(
        f"{kind}: must be a name{adapters.get(kind, '')}, not {part!r:.60}. "
        "Name your own with lbpbench.register."
    )


def _images(images: Any, targets: Array | None = None) -> ImagesInMemory:
    is_colour = isinstance(images, np.ndarray) and images.ndim == 3 and images.shape[2] <= 4
    if is_colour or isinstance(images, str):
        raise UserError("Give a list of images; this is one image.")
    if not len(images):
        raise UserError("Give a list of images; this one is empty.")
    return ImagesInMemory.of(images, targets)


def _merged_groups(duplicates: Array, groups: Any) -> Array:
    """Return, for each image, the first image to which a duplicate or a group links it."""
    _, firsts, numbers = np.unique(column_or_1d(groups), return_index=True, return_inverse=True)
    links = [*enumerate(duplicates.tolist()), *enumerate(firsts[numbers].tolist())]
    return connected_components(len(duplicates), links)


def _duplicate_groups(images: ImagesInMemory, labels: Array) -> Array:
    """Return, for each image, the first image that shows the same picture or surface."""

    def confirm(pairs: Sequence[tuple[int, int]]) -> list[bool]:
        return [same_picture(images.images[i].open(), images.images[j].open()) for i, j in pairs]

    signatures = images.apply(partial(Signature().describe, state={}))
    return search_duplicates(signatures, labels, confirm)["surface"]


def _as_features(rows: Array) -> Features:
    block = Block(rows, np.full(len(rows), float(ASSUMED_PIXELS)))
    return Features({"vector": block}, np.ones(len(rows), int))


def _for_images(tags: Any) -> Any:
    tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
    return tags
