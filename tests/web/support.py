"""Reading pages as a browser would, and tables to make them from."""

import csv
import io
from html.parser import HTMLParser

import numpy as np

from tests.harness import ok

MARKUP = "<img src=x onerror=alert(1)>"
HOSTILE_COLUMNS = [f'a"{MARKUP}', "</script><b>$x^{$", "{{7*7}}'&amp;", f"y{MARKUP}"]
HOSTILE_LEVELS = ["</option><b>one", '"><b>two']
HOSTILE_CLASSES = ["</text><b>good", f"'{MARKUP}"]


class Page(HTMLParser):
    """`tags` holds every element with its attributes; `tables` holds each table's rows under its label."""

    def __init__(self, response, status=200):
        super().__init__()
        assert response.status_code == status, response.text[-1500:]
        assert response.headers["content-type"].startswith("text/html")
        self.url, self.tags, self.tables = response.url, [], {}
        self._words, self._rows, self._in_cell = [], None, False
        self.feed(response.text)
        self.text = " ".join("".join(self._words).split())

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.tags.append((tag, attributes))
        if attributes.get("role") == "region":
            self._rows = self.tables.setdefault(attributes["aria-label"], [])
        elif tag == "tr":
            self._rows.append([])
        elif tag in ("th", "td"):
            self._rows[-1].append("")
            self._in_cell = True

    def handle_endtag(self, tag):
        if tag in ("th", "td"):
            self._rows[-1][-1] = " ".join(self._rows[-1][-1].split())
            self._in_cell = False

    def handle_data(self, data):
        self._words.append(data)
        if self._in_cell:
            self._rows[-1][-1] += data

    def values(self, tag, attribute):
        return [attributes[attribute] for name, attributes in self.tags if name == tag and attribute in attributes]

    def rows(self, table):
        return {first: rest for first, *rest in self.tables[table]}


def visit(service, path, status=200, **query):
    return Page(service.http.get(path, params=query or None, follow_redirects=True), status)


def post(service, path, fields=None, status=200):
    """Sends a form and, if that starts a job, comes back when it has ended."""
    response = service.http.post(path, data=fields)
    if response.status_code != 303:
        return Page(response, status)
    location = response.headers["location"]
    if location.startswith("/jobs/"):
        ok(service.http.get("/v1" + location.partition("?")[0], params={"wait": 120}))
    return visit(service, location, status)


def evaluate(service, model, method="cross_validation", **settings):
    return service.run("/v1/evaluations", {"model": model, "method": {"type": method, **settings}})


def table(classes, columns=("u", "v", "kind", "y"), levels=("a", "b"), rows=120):
    """CSV with two numeric columns and a categorical one, then a target that the first tells of."""
    random, text = np.random.default_rng(0), io.StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    for row in range(rows):
        j = row % len(classes)
        writer.writerow([round(random.normal(j), 3), round(random.normal(), 3), random.choice(levels), classes[j]])
    return text.getvalue().encode()
