"""The logistic model of Default, as scikit-learn has it. Run with a CSV and a destination, it fits and saves one."""

import sys

import joblib
import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def new_pipeline(tolerance: float) -> Pipeline:
    columns = make_column_transformer(
        (OneHotEncoder(drop="first", sparse_output=False), ["student"]), (StandardScaler(), ["balance", "income"])
    )
    return make_pipeline(columns, LogisticRegression(C=np.inf, solver="newton-cholesky", tol=tolerance))


if __name__ == "__main__":
    source, destination = sys.argv[1:]
    table = pd.read_csv(source)
    joblib.dump(new_pipeline(1e-10).fit(table.drop(columns="default"), table["default"]), destination)
