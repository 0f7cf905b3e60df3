"""Oddsmith: a table of past cases in, a validated and served classifier out."""
