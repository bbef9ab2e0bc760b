"""How a class states what a model file holds of it.

Its `_stored` maps the name of each field in the file to the attribute that holds it, and adds to those of its bases.
Field names last. To rename an attribute, change the right-hand side alone. A field that is added needs a default on
the class, which is what earlier files get.
"""

from collections import ChainMap
from collections.abc import Mapping


def fields(*plain: str, **renamed: str) -> Mapping[str, str]:
    """Attributes that are stored under their own names, less a trailing underscore, and the others by field name."""
    return {attribute.removesuffix("_"): attribute for attribute in plain} | renamed


def stored_fields(kind: type) -> dict[str, str]:
    return dict(ChainMap(*(vars(base).get("_stored", {}) for base in kind.__mro__)))
