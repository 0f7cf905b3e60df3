"""Pages, rendered on the server. Like the routers, they only parse, call a service and shape the reply."""

from app.web import access, comparisons, home, jobs, training, uploads
from app.web.reports import cases
from app.web.reports import pages as models

PAGES = [page.router for page in (home, access, uploads, training, jobs, models, cases, comparisons)]
