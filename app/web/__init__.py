"""Pages, rendered on the server. Like the routers, they only parse, call a service and shape the reply."""

from app.web import access, comparisons, home, jobs, log, training, uploads
from app.web.reports import actions, cases, pages

PAGES = [page.router for page in (home, access, uploads, training, jobs, pages, actions, cases, log, comparisons)]
