"""What the tasks that give a map of each image have in common."""

from abc import abstractmethod
from dataclasses import replace
from typing import TYPE_CHECKING

from lbpbench.core.dataset import Dataset, Sample
from lbpbench.core.predictions import Predictions
from lbpbench.errors import error_context
from lbpbench.results.runs import Result
from lbpbench.tasks.base import Task
from lbpbench.tasks.presentation import Mistake

if TYPE_CHECKING:
    from lbpbench.config.task_options import TaskOptions
    from lbpbench.descriptors.base import Descriptor
    from lbpbench.images.image import Image
    from lbpbench.learners.base import ConfiguredLearner, Learner
    from lbpbench.pipeline.fitting import FittedPipeline
    from lbpbench.pipeline.image_sets import CachedImages


SUMMED_AT_ONCE = 64  # The totals of so many images are added up, to bound their memory.


class LocalTask(Task):
    """A task whose learner reads windows. Each map is scored at once, and is then let go."""

    reads_windows = can_map = True
    held_out_images = 40
    mistakes_title = ""

    @abstractmethod
    def scored(
        self, found: Predictions, image: "Image", dataset: Dataset, sample: Sample
    ) -> Predictions:
        """Compare the map of one prepared test image with its labels, and add what is stored."""

    def bare_learner(
        self, descriptor: "Descriptor", learner: "ConfiguredLearner", options: "TaskOptions"
    ) -> "Learner":
        return self.model_learner(descriptor, learner, options)

    def _test(self, fitted: "FittedPipeline", images: "CachedImages") -> Predictions:
        from lbpbench.pipeline.local_images import LocalImages

        assert isinstance(images, LocalImages)
        parts, samples = list[Predictions](), images.dataset.take(images.images)
        for (name, open_image), sample in zip(images.lazy_images, samples, strict=True):
            with error_context(name):
                image = open_image()
                found = fitted.predict_image(replace(image, labels=None))
                parts.append(
                    self.scored(found, image, images.dataset, sample).without_class_columns()
                )
            if len(parts) == SUMMED_AT_ONCE:
                parts = [Predictions.concatenate(parts)]
        return Predictions.concatenate(parts)

    def mistakes(self, result: Result, most: int) -> list[Mistake]:
        return []
