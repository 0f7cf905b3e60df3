"""The pages behind a real nginx, with TLS and a path prefix."""

import pytest

from tests import proxy
from tests.embedded import embedded
from tests.web.support import Page, loans

PREFIX = proxy.SETTINGS["path_prefix"]


@pytest.mark.external
def test_the_cookie_is_secure_and_every_address_stays_under_the_prefix(tmp_path):
    with embedded(tmp_path / "store", **proxy.SETTINGS) as service, proxy.nginx(service, tmp_path) as front:
        dataset = service.upload(loans(200))
        model = service.train(dataset, "status", classifier={"type": "scorecard"}, validate={"type": "holdout"})
        key = service.command("keys", "create", "ann", "--role", "admin").stdout.strip()
        pages = [Page(front.http.get("/sign-in"))]
        cookie = front.http.post("/sign-in", data={"key": key}).headers["set-cookie"]
        assert {"Secure", f"Path={PREFIX}"} <= set(cookie.split("; "))

        report = f"/models/{model['name']}"
        paths = ["/", "/upload", "/compare", f"/datasets/{dataset['id']}", report, f"{report}/log"]
        paths += ["/import", f"{report}/score", f"{report}/delete", f"/datasets/{dataset['id']}/subsets"]
        pages += [Page(front.http.get(path)) for path in paths]
        pages.append(Page(front.http.get("/models/nothing", headers={"referer": f"{front.url}/upload"}), 404))
        assert pages[-1].values("a", "href")[-1] == f"{PREFIX}/upload"
        names = ("href", "src", "action", "formaction", "data-source", "data-live")
        addresses = {it[name] for page in pages for _, it in page.tags for name in names if name in it}
        assert [it for it in addresses if not it.startswith((f"{PREFIX}/", "#", "data:"))] == []
