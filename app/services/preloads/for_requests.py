"""What the children of an API process find ready."""

from app import heap

with heap.permanent():
    import chardet

    import app.evaluation.plots.canvas
    import app.modelling.sql.statement
    import app.services.preloads.for_all
    import app.services.serving.prediction
    import app.services.serving.table_codecs
    import app.tabular.ingest
    import app.tabular.readers.bodies

    chardet.detect(b"It loads its parts at the first call.")
