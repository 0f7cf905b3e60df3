"""Every step. A new one is a module in `steps`, a name here, and its field in `Transform`, with its `Traits`."""

from typing import Annotated, get_args

from pydantic import Field

from oddsmith.scoring.transforms.steps.clip import Clip
from oddsmith.scoring.transforms.steps.cuts import Cuts
from oddsmith.scoring.transforms.steps.dummies import Dummies
from oddsmith.scoring.transforms.steps.impute import Impute
from oddsmith.scoring.transforms.steps.log import Log
from oddsmith.scoring.transforms.steps.missing_level import MissingLevel
from oddsmith.scoring.transforms.steps.number import Number
from oddsmith.scoring.transforms.steps.pool import Pool
from oddsmith.scoring.transforms.steps.special import ReplaceSpecial
from oddsmith.scoring.transforms.steps.spline import Spline

# A feature gets each step that its options call for, in this order, and then the first basis that they do.
AnyStep = Annotated[Impute | ReplaceSpecial | Clip | Log | Pool | MissingLevel, Field(discriminator="step")]
AnyBasis = Annotated[Dummies | Spline | Cuts | Number, Field(discriminator="step")]

STEPS: tuple[type[AnyStep], ...] = get_args(get_args(AnyStep)[0])
BASES: tuple[type[AnyBasis], ...] = get_args(get_args(AnyBasis)[0])
