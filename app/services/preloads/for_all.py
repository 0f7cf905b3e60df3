"""What every child finds ready."""

import sqlalchemy.dialects.sqlite
from sqlalchemy.orm import configure_mappers

import app.services.jobs.tasks
import oddsmith.tabular.table
from oddsmith.parallel import cores

configure_mappers()
cores()
