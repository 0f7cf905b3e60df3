"""Fitting, scoring and resampling, with no server in between."""

import os
from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.svm import SVC

from benchmarks.data import COLUMNS, DEFAULT_CSV
from benchmarks.figures import Figure, Measure, interleaved, milliseconds, require_same
from benchmarks.fits import trained
from benchmarks.stage import LARGE_ROWS, Stage
from oddsmith.classifiers.kernel.machines import TOLERANCE
from oddsmith.evaluation.estimates import Estimate, evaluate
from oddsmith.evaluation.methods import AnyMethod, Bootstrap, CrossValidation, LeaveOneOut
from oddsmith.evaluation.resampling import Candidate, Resampler
from oddsmith.limits import Limits
from oddsmith.training import fitting

_PIPELINE = "a scikit-learn pipeline, refitted"
_TEN_FOLDS = CrossValidation(type="cross_validation")
_BOOTSTRAP = Bootstrap(type="bootstrap")


def svm_scoring(stage: Stage) -> Iterator[Figure]:
    model, cases = trained(stage, "svm")
    x = np.ascontiguousarray(model.encoder.encode(cases.values))
    theirs = SVC(gamma=1 / x.shape[1], tol=TOLERANCE).fit(x, cases.y)
    require_same("SVM scores", np.array(model.predict(cases.values).scores), theirs.decision_function(x), 1e-2)
    work = {"ours": partial(model.predict, cases.values), "theirs": partial(theirs.decision_function, x)}
    times = interleaved({name: milliseconds(run) for name, run in work.items()}, rounds=11)
    baseline = "`SVC.decision_function`"
    yield Figure("radial SVM, 10,000 rows", times["ours"], baseline, times["theirs"], "ms", at_least=5, speedup=True)


def resampling(stage: Stage) -> Iterator[Figure]:
    candidate = trained(stage, "logistic")
    for name, method, target in (("10-fold", _TEN_FOLDS, 20), ("100 bootstrap samples", _BOOTSTRAP, 15)):
        ours = partial(_evaluate, candidate, method)
        metrics = ours().metrics
        # The two sides draw different rows.
        expected = stage.libraries.call("resample", DEFAULT_CSV, method.type).answer
        require_same(name, [metrics.error, metrics.auc or 0], expected, 2e-3)
        measures = {"ours": milliseconds(ours), "theirs": _peer(stage, "resample", DEFAULT_CSV, method.type)}
        if isinstance(method, Bootstrap):
            job = partial(stage.service.run, "/v1/evaluations", model="logistic", method=method.model_dump())
            measures["http"] = milliseconds(job)
        times = interleaved(measures, rounds=7)
        work = f"logistic, {name}"
        yield Figure(work, times["ours"], _PIPELINE, times["theirs"], "ms", at_least=target, speedup=True)
        if "http" in times:
            yield Figure(
                f"{work}, over HTTP", times["http"], _PIPELINE, times["theirs"], "ms", at_least=5, speedup=True
            )


def leave_one_out(stage: Stage) -> Iterator[Figure]:
    for kind in ("lda", "qda"):
        candidate = trained(stage, kind)
        work = {
            "all": partial(_evaluate, candidate, LeaveOneOut(type="leave_one_out")),
            "one": partial(_refit, candidate),
        }
        times = interleaved({name: milliseconds(run) for name, run in work.items()}, rounds=21)
        yield Figure(f"leave-one-out, `{kind}`", times["all"], "one fit and prediction", times["one"], "ms", at_most=20)


def use_of_cores(stage: Stage) -> Iterator[Figure]:
    folds = milliseconds(partial(_evaluate, trained(stage, "svm"), _TEN_FOLDS))
    every_core = os.sched_getaffinity(0)

    def on_one_core() -> float:
        os.sched_setaffinity(0, {min(every_core)})
        try:
            return folds()
        finally:
            os.sched_setaffinity(0, every_core)

    times = interleaved({"all": folds, "one": on_one_core}, rounds=3)
    yield Figure(f"SVM, 10-fold, {len(every_core)} cores", times["all"], "one core", times["one"], "ms", speedup=True)


def large_fit(stage: Stage) -> Iterator[Figure]:
    path = stage.simulated_csv()
    model, cases = trained(stage, "logistic", path)
    estimates = [entry["estimate"] for entry in model.summary()["coefficients"]]
    measures = {"ours": milliseconds(lambda: fitting.fit(model.recipe, cases).summary())}
    for library in ("scikit-learn, L-BFGS", "scikit-learn, Newton", "statsmodels", "glum"):
        require_same(library, estimates, stage.libraries.call("logistic", path, library).answer, 1e-6)
        measures[library] = _peer(stage, "logistic", path, library)
    times = interleaved(measures, rounds=5)
    ours, fastest = times.pop("ours"), min(times, key=times.__getitem__)
    work = f"logistic fit with standard errors, {LARGE_ROWS:,} × {COLUMNS}"
    yield Figure(work, ours, f"the fastest peer ({fastest})", times[fastest], "ms", at_least=2, speedup=True)


def _evaluate(candidate: Candidate, method: AnyMethod) -> Estimate:
    return evaluate(Resampler([candidate], method, Limits()))[0]


def _refit(candidate: Candidate) -> object:
    model, cases = candidate
    return fitting.fit(model.recipe, cases).predict(cases.values)


def _peer(stage: Stage, function: str, *arguments: object) -> Measure:
    return lambda: stage.libraries.call(function, *arguments).milliseconds
