"""Finding a stored classifier's type by its name. Importing all the others too would double a model's loading time."""

from pkgutil import resolve_name

from oddsmith.classifiers.base import Classifier

STORED_TYPES = {
    "additive": "additive.additive:Additive",
    "blend": "blend:Blend",
    "boosted_trees": "trees.boosted_trees:BoostedTrees",
    "gaussian_mixture": "generative.gaussian_mixture:GaussianMixture",
    "kernel_density": "generative.kernel_density:KernelDensity",
    "kernel_lda": "kernel.kernel_lda:KernelLda",
    "kernel_logistic": "kernel.kernel_logistic:KernelLogistic",
    "knn": "kernel.knn:Knn",
    "lda": "generative.lda:Lda",
    "logistic": "linear.logistic:Logistic",
    "qda": "generative.qda:Qda",
    "scorecard": "scorecard.scorecard:Scorecard",
    "svm": "kernel.svm:Svm",
}


def stored_classifier(settings: object) -> Classifier:
    """Validates the settings that a model was fitted with."""
    name = str(settings.get("type")) if isinstance(settings, dict) else None
    if name is None or name not in STORED_TYPES:
        raise ValueError("it is no type of classifier")
    kind: type[Classifier] = resolve_name(f"{__package__}.{STORED_TYPES[name]}")
    return kind.model_validate(settings)
