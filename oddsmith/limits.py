"""How much the service takes on. Each limit is also a setting."""

from pydantic import BaseModel, Field

from oddsmith.errors import TooLargeError

MIB = 2**20


class Limits(BaseModel, frozen=True, defer_build=True):
    max_upload_bytes: int = Field(default=1024 * MIB, gt=0, description="An uploaded file, as sent and as unpacked.")
    max_columns: int = Field(default=2000, gt=0, description="Columns in a dataset.")
    max_classes: int = Field(default=50, gt=1, description="Classes of a target.")
    max_levels: int = Field(default=500, gt=1, description="Levels of a categorical feature.")
    max_terms: int = Field(default=2000, gt=0, description="Columns of a model, after dummies and expansion.")
    max_json_depth: int = Field(default=32, gt=4, description="Nesting in a JSON body or file.")
    max_prediction_rows: int = Field(default=100_000, gt=0, description="Rows in one prediction request.")
    max_prediction_bytes: int = Field(default=64 * MIB, gt=0, description="The body of one prediction request.")
    max_in_flight_bytes: int = Field(default=256 * MIB, gt=0, description="All bodies that one API process holds.")
    max_explained_rows: int = Field(default=1000, gt=0, description="Rows in one request for Shapley explanations.")
    max_request_bytes: int = Field(default=MIB, gt=0, description="The body of any other request.")
    max_grid_size: int = Field(default=200, gt=0, description="Combinations in a tuning grid.")
    max_folds: int = Field(default=100, gt=1, description="Folds of a cross-validation.")
    max_samples: int = Field(default=2000, gt=0, description="Bootstrap samples, and folds times repeats.")
    max_refits: int = Field(default=10_000, gt=0, description="Rows in a leave-one-out that must refit for each.")
    max_queued_jobs: int = Field(default=1000, gt=0, description="Jobs waiting for a worker.")

    def check_prediction_rows(self, rows: int) -> None:
        if rows > self.max_prediction_rows:
            raise TooLargeError(
                "too_many_rows",
                f"There are more rows than the limit of {self.max_prediction_rows:,} for one request "
                "(max_prediction_rows). Split them, or upload them as a dataset and score that.",
            )
