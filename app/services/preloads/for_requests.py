"""What the children of an API process find ready."""

from app import heap

with heap.permanent():
    import chardet

    import app.services.preloads.for_all
    import app.services.serving.prediction
    import app.services.serving.table_codecs
    import oddsmith.evaluation.plots.canvas
    import oddsmith.export.sql.statement
    import oddsmith.tabular.ingest
    import oddsmith.tabular.readers.bodies

    chardet.detect(b"It loads its parts at the first call.")
