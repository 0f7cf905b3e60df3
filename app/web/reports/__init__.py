"""A model's report, as a page and as a file, and what can be done from it."""
