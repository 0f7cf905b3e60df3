"""Steps that tests take in a real browser."""

from playwright.sync_api import expect

PATIENCE_MS = 60_000
expect.set_options(timeout=PATIENCE_MS)


def press(page, button):
    page.get_by_role("button", name=button, exact=True).press("Enter")


def open_section(page, name):
    page.get_by_role("navigation", name="Sections").get_by_role("link", name=name).press("Enter")


def settle(page):
    """Waits until a live form shows what follows from its choices."""
    expect(page.locator("form[data-live]:not([data-busy], [inert], :has([data-pending]))")).to_be_attached()


def unfold(page):
    page.locator("details").evaluate_all("parts => parts.forEach(part => part.open = true)")


def pick_outcome(page, name):
    page.locator("[name=target]").select_option(label=f"{name} (2 classes)")
    settle(page)


def choose_method(page, kind):
    unfold(page)
    page.locator("[name=classifier]").select_option(kind)


def train(page):
    """Presses the button, and gives the version whose report it leads to."""
    press(page, "Train and validate")
    return version_shown(page)


def version_shown(page):
    page.wait_for_url("**/models/*#*")
    return page.request.get(page.url.replace("/models/", "/v1/models/").partition("#")[0]).json()
