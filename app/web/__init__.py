"""Pages, rendered on the server. Like the routers, they only parse, call a service and shape the reply."""

from app.web import access, cases, comparisons, home, jobs, models, training, uploads

PAGES = [page.router for page in (home, access, uploads, training, jobs, models, cases, comparisons)]
