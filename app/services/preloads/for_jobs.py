"""What the children of a worker find ready."""

from contextlib import suppress

from app import heap

with heap.permanent():
    import scipy.interpolate
    import sklearn.mixture
    import sklearn.svm

    import app.services.decisions.snapshot_table
    import app.services.decisions.timelines
    import app.services.preloads.for_all
    import app.services.serving.scored_rows
    import oddsmith.classifiers.additive.smoothing
    import oddsmith.training.building.screening
    import oddsmith.training.building.search

    with suppress(OSError):  # Without OpenMP. A job that needs it will say so.
        import lightgbm
