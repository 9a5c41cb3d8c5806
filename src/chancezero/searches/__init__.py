"""The searches: one dataclass of `setting`s each, whose docstring is its line in `list`.

`base` has their registry, and `nodes` what a search in Python works with. Internal.
"""
