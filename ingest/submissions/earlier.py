"""The submission that a new one would replace, or is appended to."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from drivehouse.ingest.parsing.path_arrays import Array
from drivehouse.ingest.submissions.matching import Items
from drivehouse.ingest.submissions.options import Output
from drivehouse.queries.errors import DrivehouseError
from drivehouse.warehouse.engine.session import Session
from drivehouse.warehouse.store.folder import Store
from drivehouse.warehouse.store.snapshot import Snapshot, Submission

_MIN_KEPT_SHARE = 0.75


def held_as(snapshot: Snapshot, submission: Submission) -> Submission | None:
    return next((each for each in snapshot.submissions if each.key == submission.key), None)


def _keys_sql(earlier: Submission) -> str:
    if earlier.task == "trajectory":
        return "SELECT scene_id, frame, variant, path.t IS NOT NULL AS is_sound FROM predictions WHERE mode = 0"
    return "SELECT task, scene_id, frame, agent, question_id, label IS NOT NULL AS is_sound FROM answers"


def _items(session: Session, earlier: Submission, items: Items) -> tuple[Array, Array]:
    """The item of each of its answers, or -1 where the dataset has lost it; and whether the answer is readable."""
    found, is_sound = [np.empty(0, np.int32)], [np.empty(0, bool)]
    batches: Any = session.relation(_keys_sql(earlier)).to_arrow_reader(1_000_000)
    for batch in batches:
        found.append(items.find(pa.table(batch))[0].astype(np.int32))
        is_sound.append(np.asarray(batch["is_sound"]))
    return np.concatenate(found), np.concatenate(is_sound)


def rows_answering(store: Store, earlier: Submission, items: Items, wanted: Array) -> pa.Table | None:
    """Its rows for these items, with the column `item`."""
    with Session(store, Snapshot(submissions=(earlier,))) as session:
        if not len(shared := np.intersect1d(_items(session, earlier, items)[0], wanted)):
            return None
        scenes = items.keys["scene_id"].take(shared).cast(pa.string()).unique().to_pylist()
        table = "predictions" if earlier.task == "trajectory" else "answers"
        rows: Any = session.relation(f"FROM {table} WHERE scene_id IN (SELECT unnest(?))", [scenes]).to_arrow_table()
    found = items.find(rows)[0]
    return rows.append_column("item", [found]).filter(np.isin(found, shared))


def require_nothing_lost(store: Store, output: Output, earlier: Submission, items: Items, answered: Array) -> None:
    if len(answered) == len(items.keys):
        return
    with Session(store, Snapshot(submissions=(replace(earlier, scores=None),))) as session:
        found, is_sound = _items(session, earlier, items)
    before = found[is_sound & (found >= 0)]
    if (kept := int(np.isin(before, answered).sum())) < _MIN_KEPT_SHARE * len(before):
        raise DrivehouseError(
            f"{output.origin} would replace the submission of {earlier.model}, which answers {len(before):,} frames, "
            f"and it answers only {kept:,} of those. If it is a further shard or split, add --append, or name all the "
            "files in one command. To replace the earlier one all the same, add --replace."
        )


def appended(earlier: Submission, added: Submission) -> Submission:
    if added.made_for != earlier.made_for:
        raise DrivehouseError(
            f"The submission of {earlier.model} was made for the truth '{earlier.made_for}', and these answers for "
            f"'{added.made_for}'. They cannot be appended."
        )
    return replace(
        earlier,
        source=", ".join(dict.fromkeys((*earlier.source.split(", "), *added.source.split(", ")))),
        fingerprint=None,
        files=earlier.files + added.files,
        modes=max(earlier.modes or 0, added.modes or 0) or None,
        as_is=earlier.as_is or added.as_is,
    )
