"""A small subset of SQL, for derived columns, rules and offers.

`syntax` parses text into a tree. `compiler` checks its types and turns it into a `program`, which runs on arrays, on
one row or as SQL. `operations` has each piece of arithmetic for all three. Users' text is never run as code.
"""
