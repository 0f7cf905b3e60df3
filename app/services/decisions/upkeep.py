"""What every worker does for the logs between jobs. Each chore takes one short step, and tells whether it took any."""

from app.services.decisions import retention
from app.storage import decision_index, decisions, outcome_batches

CHORES = [decision_index.keep_up, outcome_batches.tidy, retention.expire, decisions.purge]
