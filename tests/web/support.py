"""Reading pages as a browser would, and tables to make them from."""

import csv
import io
from html.parser import HTMLParser
from urllib.parse import urlsplit

import numpy as np

from tests.harness import fresh_name, ok

MARKUP = "<img src=x onerror=alert(1)>"
HOSTILE_COLUMNS = [f'a"{MARKUP}', "</script><b>$x^{$", "{{7*7}}'&amp;", f"y{MARKUP}"]
HOSTILE_LEVELS = ["</option><b>one", '"><b>two']
HOSTILE_CLASSES = ["</text><b>good", f"'{MARKUP}"]


class Page(HTMLParser):
    """`tags` holds every element with its attributes; `tables` holds each table's rows under its label;
    `forms` holds what each form would send as it stands, under the last step of its address."""

    def __init__(self, response, status=200):
        super().__init__()
        assert response.status_code == status, response.text[-1500:]
        assert response.headers["content-type"].startswith("text/html")
        self.url, self.tags, self.tables = response.url, [], {}
        self._words, self._rows, self._in_cell = [], None, False
        self.forms, self._fields, self._control = {}, [], None
        self.feed(response.text)
        self.text = " ".join("".join(self._words).split())

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.tags.append((tag, attributes))
        self._note_field(tag, attributes)
        if attributes.get("role") == "region":
            self._rows = self.tables.setdefault(attributes["aria-label"], [])
        elif tag == "tr":
            self._rows.append([])
        elif tag in ("th", "td"):
            self._rows[-1].append("")
            self._in_cell = True

    def _note_field(self, tag, attributes):
        is_unticked = attributes.get("type") in ("checkbox", "radio") and "checked" not in attributes
        if tag == "form":
            self._fields = []
            self.forms[urlsplit(attributes["action"]).path.rpartition("/")[2]] = (attributes["action"], self._fields)
        elif tag in ("select", "textarea"):
            self._control = [attributes["name"], None if tag == "select" else ""]
            self._fields.append(self._control)
        elif tag == "option" and (self._control[1] is None or "selected" in attributes):
            self._control[1] = attributes["value"]
        elif tag == "input" and "name" in attributes and not is_unticked:
            self._fields.append([attributes["name"], attributes.get("value", "")])

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self._control = None
        if tag in ("th", "td"):
            self._rows[-1][-1] = " ".join(self._rows[-1][-1].split())
            self._in_cell = False

    def handle_data(self, data):
        self._words.append(data)
        if self._control and self.tags[-1][0] == "textarea":
            self._control[1] += data
        if self._in_cell:
            self._rows[-1][-1] += data

    def values(self, tag, attribute):
        return [attributes[attribute] for name, attributes in self.tags if name == tag and attribute in attributes]

    def fields(self, form):
        sent = {}
        for name, value in self.forms[form][1]:
            sent.setdefault(name, []).append(value)
        return {name: values[0] if len(values) == 1 else values for name, values in sent.items()}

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


def send(service, page, form, changes=None, status=200):
    """Sends one of a page's forms, as a browser would after these changes."""
    return post(service, page.forms[form][0], page.fields(form) | (changes or {}), status)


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


def loans(rows=600, first=0, seed=0):
    """CSV of a year's loans: an id, a date, blanks that predict default, a protected column and sampling weights."""
    random, lines = np.random.default_rng(seed), ["id,opened,income,debt,home,sex,weight,status"]
    for row in range(rows):
        income, debt, is_blank = random.normal(), random.normal(), random.random() < 0.2
        is_bad = random.logistic() < -1.5 - income + debt + 2 * is_blank
        opened = np.datetime64("2024-01-01") + row * 366 // rows
        home, sex = random.choice(["own", "rent"]), random.choice(["f", "m"])
        cells = [f"A-{first + row}", opened, "" if is_blank else round(50 + 10 * income, 1), round(debt, 2), home, sex]
        lines.append(",".join(map(str, [*cells, 1 if is_bad else 5, "bad" if is_bad else "good"])))
    return "\n".join(lines).encode()


def train(service, dataset, changes=None, status=200):
    """Sends the training form for `loans`, with income, debt and home ticked."""
    choices = {"target": "7", "features": ["2", "3", "4"], "name": fresh_name(), "cross_validation.folds": "3"}
    choices |= {"classifier": "logistic"}
    return send(service, visit(service, f"/datasets/{dataset['id']}"), dataset["id"], choices | (changes or {}), status)


def shown(service, page):
    """The version whose report a page is, from the API."""
    return ok(service.http.get("/v1" + page.url.path))
