"""The name, the class and the one-line description of every built-in task and component."""

from dataclasses import dataclass, field
from importlib import import_module
from typing import Any


@dataclass(frozen=True)
class Entry:
    """What the registry knows about one name."""

    name: str
    target: Any  # A class, or "module:Class" inside this package.
    family: str = "Your own"
    about: str = ""  # One line of at most 58 characters, for `lbpbench list` and the manual.
    preset: dict[str, Any] = field(default_factory=dict)  # Defaults that the name brings.
    fingerprint: str = ""  # A digest of a plugin's code.
    origin: str = ""  # A plugin's file or module.
    code: Any = None  # The object that can recompute a plugin's fingerprint.

    def load(self) -> Any:
        """Return the class, and import its module if necessary."""
        if not isinstance(self.target, str):
            return self.target
        module, name = self.target.split(":")
        return getattr(import_module(f"lbpbench.{module}"), name)


_PRESETS = {
    "lbp": {"mapping": "none"},
    "ulbp": {"mapping": "u2"},
    "slbp": {"mapping": "none", "neighbourhood": "spiral"},
    "sulbp": {"mapping": "u2", "neighbourhood": "spiral"},
}


def _family(family: str, package: str, *rows: tuple[str, str, str]) -> list[Entry]:
    return [
        Entry(name, package + target, family, about, _PRESETS.get(name, {}))
        for name, target, about in rows
    ]


LEARNER_KINDS = ("classifier", "regressor", "detector")

SKLEARN_ADAPTERS = {
    "classifier": "learners.sklearn_classifier:SklearnClassifier",
    "regressor": "learners.regressors:SklearnRegressor",
}
"""The class that adapts a scikit-learn estimator, for each kind of learner that can be one."""

# fmt: off
BUILT_IN = {
    "task": _family(
        "", "tasks.",
        ("classification", "classification.task:Classification", "Predict each image's class"),
        ("retrieval", "retrieval:Retrieval", "Find the other images of each image's class"),
        ("regression", "regression.task:Regression", "Predict a number for each image"),
        ("segmentation", "segmentation.task:Segmentation", "Predict the class of each pixel"),
        ("anomaly", "anomaly.task:Anomaly",
         "Find and locate defects, after training on good images"),
    ),
    "dataset": _family(
        "", "datasets.",
        ("demo", "demo:Demo", "Crops of three textures, which need no download"),
        ("demo-mosaics", "demo:DemoMosaics", "Mosaics of the demo's textures, for segmentation"),
        ("demo-defects", "demo:DemoDefects",
         "Crops of gravel, some with a scratch, a spot or a stain"),
        ("uiuc", "public:Uiuc", "UIUC: 25 textures at many scales and views"),
        ("curet", "public:Curet", "CUReT: 61 materials, 92 lights and views"),
        ("kth-tips", "public:KthTips", "KTH-TIPS: 10 materials at nine scales"),
        ("kth-tips2-b", "public:KthTips2", "KTH-TIPS2-b: 11 materials, 4 samples of each"),
        ("orl", "public:Orl", "ORL faces: 40 people, ten photos of each"),
        ("outex", "outex:Outex", "Any Outex suite, with its own splits"),
        ("outex-tc10", "outex:Outex", "Outex TC10: 24 textures at nine angles"),
        ("outex-us", "outex:OutexMosaics", "Outex US: 100 mosaics, for segmentation"),
        ("own", "own:OwnImages", "Your own images, from a folder or a label file"),
    ),
    "protocol": _family(
        "", "splits.protocols:",
        ("random", "Random", "Repeated random splits within each class"),
        ("first", "First", "One split that trains on the first images of each class"),
        ("kfold", "KFold", "Stratified k-fold cross-validation"),
        ("repeated-kfold", "RepeatedKFold", "Repeated stratified k-fold cross-validation"),
        ("leave-one-out", "LeaveOneOut", "Leave-one-out cross-validation"),
        ("groups", "Groups", "One split for each group of images"),
        ("given", "Given", "The training and test sets that come with the dataset"),
        ("retrieval", "Retrieval", "Each image is a query against all the other images"),
        ("strokes", "Strokes", "Train on strokes in each image, and test on all its pixels"),
    ),
    "step": _family(
        "", "images.steps:",
        ("crop", "Crop", "Remove pixels from the sides of the image"),
        ("resize", "Resize", "Resize the image to a given size or by a factor"),
        ("normalise", "Normalise", "Set the mean and standard deviation, and round to 8 bits"),
        ("round", "Round", "Round the pixel values to integers from 0 to 255"),
        ("median", "Median", "Apply a median filter"),
        ("blur", "Blur", "Apply a Gaussian blur, to prepare or to degrade the image"),
    ) + _family(
        "", "images.tiles:",
        ("tiles", "Tiles", "Cut each image into square tiles"),
    ) + _family(
        "Degradations", "images.degradations:",
        ("noise", "Noise", "Add Gaussian noise, set by sigma or by the SNR in dB"),
        ("salt-and-pepper", "SaltAndPepper", "Set a fraction of the pixels to black or white"),
        ("random-pixels", "RandomPixels", "Set a fraction of the pixels to random values"),
        ("rotation", "Rotation", "Rotate the image, and crop away the empty corners"),
        ("scale", "Scale", "Rescale the image, as if seen from another distance"),
        ("jpeg", "Jpeg", "Compress the image as JPEG at a given quality"),
        ("gamma", "Gamma", "Apply a gamma curve to the pixel values"),
        ("uneven-light", "UnevenLight", "Darken the image gradually from one side to the other"),
    ),
    "descriptor": _family(
        "Plain patterns", "descriptors.lbp.",
        ("lbp", "signs:LocalBinaryPattern", "Local binary pattern (LBP), with a bin for each code"),
        ("ulbp", "signs:LocalBinaryPattern", "Uniform LBP (u2), with a bin for each uniform code"),
        ("lbp-riu2", "signs:LocalBinaryPattern", "Rotation-invariant uniform LBP"),
        ("lbp-hf", "fourier:HistogramFourier",
         "LBP histogram Fourier features, invariant to rotation"),
        ("slbp", "signs:LocalBinaryPattern",
         "Spiral LBP, with its points on an Archimedean spiral"),
        ("sulbp", "signs:LocalBinaryPattern",
         "Spiral uniform LBP, with a bin for each uniform code"),
    ) + _family(
        "Other comparisons", "descriptors.lbp.",
        ("cs-lbp", "signs:CentreSymmetric", "Centre-symmetric LBP, which compares opposite points"),
        ("ilbp", "signs:ImprovedPattern", "Improved LBP, thresholded at the local mean"),
        ("mbp", "signs:MedianPattern", "Median binary pattern, thresholded at the local median"),
        ("ltp", "ternary:LocalTernaryPattern",
         "Local ternary pattern, which ignores small differences"),
        ("eqp", "ternary:ElongatedQuinaryPattern",
         "Elongated quinary pattern: five levels on an ellipse"),
        ("flbp", "signs:FuzzyPattern", "Fuzzy LBP, in which a pixel votes for several codes"),
        ("ldp", "gradients:DirectionalPattern",
         "Local directional pattern of Kirsch edge responses"),
        ("albp", "adaptive:AdaptivePattern",
         "Adaptive LBP, with a fitted weight for each direction"),
        ("oclbp", "signs:OpponentColours",
         "Opponent-colour LBP, within and between colour channels"),
    ) + _family(
        "Several codes", "descriptors.lbp.",
        ("clbp", "completed:CompletedPattern",
         "Completed LBP, which codes sign, magnitude and centre"),
        ("clbc", "completed:CompletedCount", "Completed local binary count"),
        ("cldp", "completed:CompletedDerivative", "Completed local derivative pattern"),
        ("cltp", "completed:CompletedTernary", "Completed local ternary pattern"),
        ("brint", "completed:NoiseTolerant",
         "Binary rotation-invariant and noise-tolerant descriptor"),
        ("elbp", "extended:ExtendedPattern",
         "Extended LBP, from intensities and radial differences"),
        ("mrelbp", "extended:MedianRobustPattern", "Median robust extended LBP"),
        ("lgonbp", "orders:GroupedOrderPattern",
         "Local grouped order pattern and non-local binary pattern"),
        ("coalbp", "cooccurrence:AdjacentPatterns", "Co-occurrence of adjacent LBPs"),
        ("ric-lbp", "cooccurrence:InvariantAdjacentPatterns",
         "Rotation-invariant co-occurrence of adjacent LBPs"),
    ) + _family(
        "With contrast", "descriptors.lbp.",
        ("var", "variance:Variance", "Local variance (VAR), in bins learnt from training images"),
        ("lbp-var", "variance:PatternAndVariance",
         "Joint histogram of LBP and local variance (LBP/VAR)"),
        ("lbpv", "variance:VarianceWeightedPattern",
         "LBP variance: each pixel is weighted by its local variance"),
        ("wld", "gradients:WeberPattern", "Weber local descriptor"),
        ("lbpf", "adaptive:PatternWithDirections", "LBP with directional statistical features"),
        ("albpf", "adaptive:AdaptivePatternWithDirections",
         "Adaptive LBP with directional statistical features"),
    ) + _family(
        "Learnt patterns", "descriptors.lbp.",
        ("dlbp", "dominant:DominantPattern",
         "Dominant LBP: the frequencies of the commonest patterns"),
        ("drlbp", "dominant:DominantRotatedPattern", "Dominant rotated LBP"),
        ("sslbp", "selective:ScaleSelectivePattern", "Scale-selective LBP"),
    ) + _family(
        "Videos and volumes", "descriptors.lbp.dynamic:",
        ("lbp-top", "ThreePlanes", "LBP on three orthogonal planes"),
        ("vlbp", "VolumePattern", "Volume LBP, with one code across three frames"),
    ) + _family(
        "Filters", "descriptors.",
        ("lpq", "lbp.phase:PhaseQuantisation", "Local phase quantisation, which is robust to blur"),
        ("letrist", "letrist:TransformFeatures", "Locally encoded transform feature histogram"),
        ("mr8", "mr8:MaximumResponse", "Maximum response (MR8) filter bank, with learnt textons"),
        ("local-texture", "local_texture:LocalTexture",
         "Local patterns, differences and colour, for segmentation"),
        ("local-extremes", "local_extremes:LocalExtremes",
         "The strongest lines, edges and spots, for finding defects"),
    ) + _family(
        "Baselines", "descriptors.",
        ("glcm", "baselines:CoOccurrence", "Grey-level co-occurrence matrix statistics"),
        ("gabor", "baselines:Gabor", "Gabor filter bank: each response's mean and deviation"),
        ("colour-histogram", "baselines:ColourHistogram", "Joint histogram of red, green and blue"),
        ("multiscale-filters", "multiscale_filters:MultiscaleFilters",
         "Intensity, edge and Hessian filters at several scales"),
        ("network", "network:Network", "Pretrained neural network; needs the extra [deep]"),
    ) + _family(
        "The recipe's cues", "descriptors.cues:",
        ("cue-texture", "TextureCue", "Completed and ternary patterns at several resolutions"),
        ("cue-direction", "DirectionCue",
         "Uniform patterns that depend on the texture's direction"),
        ("cue-contrast", "ContrastCue", "Joint histogram of LBP codes and local contrast"),
        ("cue-spots", "SpotsCue", "Patterns weighted to emphasise bright and dark spots"),
        ("cue-grain", "GrainCue", "Texture at two fixed resolutions, to measure grain size"),
        ("cue-layout", "LayoutCue", "Uniform patterns in each region of a reduced image"),
        ("cue-tone", "ToneCue", "Histogram of grey levels relative to the image's mean"),
        ("cue-brightness", "BrightnessCue",
         "Histogram of absolute grey levels, from black to white"),
        ("cue-colour", "ColourCue", "Histogram of the ratios between red, green and blue"),
        ("cue-defects", "DefectsCue", "Strength of the most prominent line, edge or spot"),
        ("cue-holes", "HolesCue", "Whether the image contains a flat area, such as a hole"),
    ) + _family(
        "Combinations", "",
        ("multiview-clbp", "descriptors.lbp.multiview:MultiviewPattern",
         "Completed and ternary patterns on an image pyramid"),
        ("texture-cues", "descriptors.recipe:TextureCues",
         "The recommended recipe: texture, colour and other cues"),
        ("join", "descriptors.join:Join", "Concatenation of several descriptors"),
        ("stored", "descriptors.stored:StoredFeatures",
         "Precomputed features, read from another tool's file"),
    ),
    "neighbourhood": _family(
        "", "descriptors.lbp.neighbourhoods:",
        ("circle", "Circle", "Points spaced evenly around a circle"),
        ("spiral", "Spiral", "Points on one turn of an Archimedean spiral"),
        ("square", "Square", "The pixels on a square ring around the centre"),
        ("ellipse", "Ellipse", "Points around an ellipse"),
        ("custom", "Custom", "Points whose offsets are listed in the config"),
    ),
    "mapping": _family(
        "", "descriptors.lbp.mappings:",
        ("none", "Plain", "No mapping: each code has its own bin"),
        ("u2", "Uniform", "Uniform patterns (scikit-image's nri_uniform)"),
        ("riu2", "InvariantUniform", "Rotation-invariant uniform (scikit-image's uniform)"),
        ("riu2-graded", "GradedUniform",
         "riu2, with non-uniform codes binned by their transitions"),
        ("ri", "Invariant", "Rotation-invariant patterns (scikit-image's ror)"),
        ("ones", "Ones", "Local binary count: the number of ones in the code"),
    ),
    "classifier": _family(
        "", "learners.",
        ("chi-square", "chi_square:ChiSquare", "Nearest neighbour by the chi-square distance"),
        ("knn", "neighbours:NearestNeighbours",
         "k-nearest neighbours, with a choice of six distances"),
        ("g-test", "g_test:GTest", "Nearest class histogram by the G statistic"),
        ("svm", "svm:SupportVectors", "Support vector machine: linear, RBF or chi-square kernel"),
        ("logistic", "linear:Logistic", "Multinomial logistic regression"),
        ("lda", "linear:Discriminant", "Linear discriminant analysis"),
        ("shrunk-lda", "shrunk_lda:ShrunkDiscriminant",
         "Linear discriminant analysis with covariance shrinkage"),
        ("lrc", "lrc:LinearRegression",
         "Linear regression classification (nearest class subspace)"),
        ("whitened-subspace", "subspace:WhitenedSubspace",
         "Nearest class subspace, after within-class whitening"),
        ("weighed-cues", "weighed_cues:WeighedCues",
         "A subspace classifier for each cue, weighted by validation"),
    ),
    "regressor": _family(
        "", "learners.",
        ("ridge", "regressors:Ridge", "Ridge regression, with its penalty chosen by validation"),
        ("svr", "regressors:SupportVectorRegressor", "Support vector regression"),
        ("knn", "regressors:NeighbourRegressor", "k-nearest-neighbour regression"),
        ("weighed-cues", "cue_kernels:CueKernels",
         "Kernel ridge regression, with a weight for each cue"),
    ),
    "detector": _family(
        "", "learners.anomaly.",
        ("tails", "tails:Tails", "How extreme a region is, compared with good images there"),
        ("nearest", "nearest:NearestCell",
         "Distance from a region to the most similar good region"),
    ),
}
# fmt: on
