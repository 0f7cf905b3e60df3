"""Pages, rendered on the server. Like the routers, they only parse, call a service and shape the reply."""

from app.web import (
    access,
    bins,
    comparisons,
    deletions,
    home,
    jobs,
    log,
    policies,
    reloads,
    replays,
    scorings,
    static_files,
    subsets,
    uploads,
)
from app.web.reports import actions, cases, pages
from app.web.training import page as training

_ROUTERS = [
    module.router
    for module in (
        *(home, static_files, access, jobs, deletions),
        *(uploads, training, subsets),
        *(pages, actions, cases, bins, policies, scorings, log, comparisons, replays),
    )
]
PAGES = [*_ROUTERS, reloads.router_for(_ROUTERS)]
