"""What is known of a table without opening it again."""

from pydantic import BaseModel, Field

from app.errors import Notice
from app.tabular.options import ColumnType, DecimalMark, Format

MAX_LISTED_LEVELS = 1000


class Column(BaseModel):
    """One column's type and a summary of its values."""

    name: str = Field(description="Its name in the header.")
    type: ColumnType = Field(description="`identifier` is for row numbers, codes unique to a row, and free text.")
    missing: int = Field(default=0, description="How many rows have no value.")
    levels: dict[str, int] | None = Field(
        default=None,
        description=f"A categorical column's rows by level, in natural order; at most {MAX_LISTED_LEVELS} levels.",
    )
    distinct: int | None = Field(
        default=None,
        description=f"How many different values it has. Null for a numeric column with over {MAX_LISTED_LEVELS}.",
    )
    min: float | None = Field(default=None, description="A numeric column's smallest value.")
    mean: float | None = Field(default=None, description="A numeric column's mean.")
    max: float | None = Field(default=None, description="A numeric column's largest value.")
    strays: int = Field(default=0, description="How many cells of a numeric column hold something other than a number.")
    decimal: DecimalMark = Field(default=".", description="The decimal mark with which its cells are read as numbers.")


class Reading(BaseModel):
    """How the file was read. Each of these can be overridden when uploading."""

    format: Format = Field(description="The kind of file.")
    encoding: str | None = Field(default=None, description="A text file's encoding.")
    delimiter: str | None = Field(default=None, description="What parts a text file's cells.")
    decimal: DecimalMark = Field(default=".", description="The decimal mark of most columns.")
    header_row: int | None = Field(default=None, description="The line or sheet row with the column names, from 1.")
    sheet: str | None = Field(default=None, description="The workbook's sheet.")
    missing_values: list[str] = Field(default=[], description="The words taken for a missing value.")


class Profile(BaseModel):
    rows: int = Field(description="How many rows it has.")
    columns: list[Column] = Field(description="Its columns, in the file's order.")
    reading: Reading = Field(description="How the file was read.")
    warnings: list[Notice] = Field(description="What to check before trusting it.")
