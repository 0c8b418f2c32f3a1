"""--balance and --limit: decide how many rows each split and class keeps, then keep those with the lowest draws."""

from collections.abc import Mapping
from fractions import Fraction
from typing import TypeVar

from drivehouse.queries.errors import DrivehouseError
from drivehouse.queries.split_names import is_for_evaluation
from drivehouse.queries.sqltext import fetch_rows, fetch_value, literal, quote_name
from drivehouse.warehouse.export.chosen_rows import ChosenRows
from drivehouse.warehouse.export.options import ExportOptions
from drivehouse.warehouse.export.statements import statement

K = TypeVar("K")
MAX_CLASSES = 1000


def balanced_splits(splits: list[str], options: ExportOptions) -> list[str]:
    balanced = [name for name in splits if options.balance and (options.balance_all or not is_for_evaluation(name))]
    if options.balance and not balanced:
        raise DrivehouseError(
            f"--balance leaves validation and test splits as they are, and there is only {', '.join(splits)}. "
            "Add --balance-all to balance them."
        )
    return balanced


def sample_rows(chosen: ChosenRows, assignments: str, splits: list[str], classes: list[str], key: list[str]) -> None:
    """Delete the rows that are not drawn. `classes` are the columns to balance; `key` tells rows apart."""
    session, options = chosen.session, chosen.options
    if not classes and options.limit is None:
        return
    stratified = _stratified(chosen, assignments, balanced_splits(splits, options), classes, key)
    if fetch_value(session, f"SELECT count(DISTINCT stratum) FROM {stratified}") > MAX_CLASSES:
        raise DrivehouseError(
            f"--balance {','.join(classes)} makes over {MAX_CLASSES:,} classes. Bin the values in a --query first."
        )
    sizes: dict[str, dict[str, int]] = {name: {} for name in splits}
    for row in fetch_rows(session, f"SELECT split, stratum, count(*) AS n FROM {stratified} GROUP BY ALL ORDER BY ALL"):
        sizes[row["split"]][row["stratum"]] = row["n"]
    splits_of, strata, quotas = zip(*_quotas(sizes, options), strict=True)
    parameters = {"splits": list(splits_of), "strata": list(strata), "quotas": list(quotas)}
    session.execute(statement("sample", rows=chosen.rows, strata=stratified), parameters)


def _stratified(chosen: ChosenRows, assignments: str, balanced: list[str], classes: list[str], key: list[str]) -> str:
    def as_text(columns: list[str]) -> str:
        return f"to_json([{', '.join(f'chosen.{quote_name(name)}::VARCHAR' for name in columns)}])::VARCHAR"

    is_balanced = f"list_contains({literal(balanced)}::VARCHAR[], assigned.split)"
    return (
        f"(SELECT chosen.rowid AS row_id, assigned.split, "
        f"CASE WHEN {is_balanced} THEN {as_text(classes)} ELSE '' END AS stratum, "
        f"md5_number({literal(f'{chosen.options.seed}:')} || {as_text(key)}) AS draw "
        f"FROM {chosen.rows} AS chosen JOIN {assignments} AS assigned ON assigned.number = chosen._export_scene)"
    )


def _quotas(sizes: dict[str, dict[str, int]], options: ExportOptions) -> list[tuple[str, str, int]]:
    """Rows to keep per split and stratum. A split that is not balanced is one stratum."""
    totals = {split: min(strata.values()) * len(strata) for split, strata in sizes.items()}
    if options.limit is not None:
        if options.limit < len(sizes):
            raise DrivehouseError(
                f"--limit {options.limit} would leave one of the {len(sizes)} splits empty. Raise it."
            )
        natural = {split: Fraction(sum(strata.values())) for split, strata in sizes.items()}
        totals = apportion(options.limit, dict(sorted((options.shares or natural).items())), totals)
    return [
        (split, stratum, totals[split] // len(strata) + (position < totals[split] % len(strata)))
        for split, strata in sizes.items()
        for position, stratum in enumerate(strata)
    ]


def apportion(total: int, weights: Mapping[K, Fraction], capacities: Mapping[K, int]) -> dict[K, int]:
    """Deal `total` in proportion to `weights`, by largest remainder: each gets at least 1 and at most its capacity."""
    if not weights:
        return {}
    exact = {name: total * weight / sum(weights.values()) for name, weight in weights.items()}
    if full := {name: capacities[name] for name in weights if exact[name] > capacities[name]}:
        others = {name: weight for name, weight in weights.items() if name not in full}
        dealt = full | apportion(total - sum(full.values()), others, capacities)
    else:
        dealt = {name: int(share) for name, share in exact.items()}
        for name in sorted(dealt, key=lambda name: dealt[name] - exact[name])[: total - sum(dealt.values())]:
            dealt[name] += 1
    for name in dealt:
        if not dealt[name] and dealt[largest := max(dealt, key=dealt.__getitem__)] > 1:
            dealt[name], dealt[largest] = 1, dealt[largest] - 1
    return dealt
