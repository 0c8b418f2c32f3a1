"""The hazard macros as Polars expressions."""

import re

import polars as pl

from drivehouse.queries.hazards import rules
from drivehouse.queries.path_udf import as_expression


def hazard_category(text: str | pl.Expr) -> pl.Expr:
    """The category of the hazard that a description names: one of `rules.CATEGORIES`."""
    return _category_and_type(text).list.first()


def hazard_type(text: str | pl.Expr) -> pl.Expr:
    """The finer kind of the hazard that a description names, such as `child` or `pothole`; else `other`."""
    return _category_and_type(text).list.last()


def _category_and_type(text: str | pl.Expr) -> pl.Expr:
    ascii_text = _rewritten(as_expression(text).cast(pl.String), rules.TO_ASCII)
    tokens = _rewritten(ascii_text.str.to_lowercase(), rules.TO_STEMS).str.extract_all(rules.token_pattern())
    tag = pl.element().replace_strict(rules.tags(), default=rules.UNKNOWN_TAG, return_dtype=pl.String)
    return _rewritten(tokens.list.eval(tag).list.join(""), rules.PARSE).str.split(":")


def _rewritten(text: pl.Expr, rewrites: tuple[rules.Rewrite, ...]) -> pl.Expr:
    for pattern, replacement in rewrites:
        text = text.str.replace_all(pattern, re.sub(r"\\(\d)", r"${\1}", replacement))
    return text
