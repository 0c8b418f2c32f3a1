"""Tells the submitter what became of their rows, and what a leaderboard will make of them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from drivehouse.ingest.submissions.answers import known_answers
from drivehouse.ingest.submissions.earlier import held_as
from drivehouse.ingest.submissions.entry import Entry
from drivehouse.ingest.submissions.storing import Written
from drivehouse.queries.report import Report
from drivehouse.queries.sqltext import Row
from drivehouse.warehouse.engine.session import Session
from drivehouse.warehouse.evaluation.statuses import count_statuses
from drivehouse.warehouse.store.folder import Store
from drivehouse.warehouse.store.snapshot import Snapshot, Submission

_MIN_SUSPECT_ANSWERS = 20


def report_of(store: Store, entries: Sequence[Entry], base: Snapshot, committed: Snapshot) -> Report:
    rows, notes, general = [], [], []
    for entry in entries:
        own = list(_notes(entry, entry.all_written))
        for task_variant, blank in entry.submissions.items():
            written, statuses = entry.written[task_variant], Counter[str]()
            if written.tally.total() and (submission := held_as(committed, blank)):
                statuses = statuses_of(store, committed, submission, written)
                if submission.made_for:
                    own.append(f"Its crossing answers are scored against the truth '{submission.made_for}'.")
                if held_as(base, blank) and not entry.output.options.append:
                    general.append(
                        f"This replaces the earlier submission; `drivehouse restore {base.number}` undoes it."
                    )
            rows.append(_row(blank, entry.matched.tallies[task_variant], written, statuses))
            if are_all_right(statuses):
                own.insert(
                    0, "Every answer is right, which looks like the truth itself. --map names the model's own field."
                )
            if statuses["too_short"]:
                general.append(
                    f"Paths that end before the nominal horizon of {entry.dataset.facts.horizon_s:g} s count as "
                    "failures there. `leaderboard --horizon` scores a shorter one."
                )
        notes += [f"{entry.output.model}: {note}" if len(entries) > 1 else note for note in own]
        general += unread_fields(entry)
        if kept := entry.parsed.kept:
            general.append(f"Kept in the view outputs: {', '.join(list(kept)[:30])}.")
        if entry.all_written.tally["failed"]:
            table = "predictions WHERE fault IS NOT NULL" if entry.reading else "answers WHERE label IS NULL"
            general.append(f'To see the invalid outputs: drivehouse sql "FROM {table}"')
    return Report(rows, list(dict.fromkeys(notes + general)))


def are_all_right(statuses: Counter[str]) -> bool:
    """Whether class answers are all right, and too many for that to be chance."""
    return statuses["right"] == statuses["ok"] >= _MIN_SUSPECT_ANSWERS


def statuses_of(store: Store, committed: Snapshot, submission: Submission, written: Written) -> Counter[str]:
    if written.statuses:
        return written.statuses
    with Session(store, replace(committed, submissions=(submission,))) as session:
        return count_statuses(session, *submission.key)


def _row(submission: Submission, left_out: Counter[str], written: Written, statuses: Counter[str]) -> Row:
    return {
        **dict(zip(("model", "dataset", "task", "variant"), submission.key, strict=True)),
        "matched": written.tally["matched"],
        "unknown": left_out["unknown"],
        "other_agents": left_out["other_agents"],
        "repeats": written.tally["repeats"],
        "missing": statuses["missing"],
        "invalid": statuses["invalid"] + statuses["unreadable"],
        "too_short": statuses["too_short"],
        "uneven": _uneven(written)[0],
    }


def _uneven(written: Written) -> tuple[int, int | None]:
    """How many frames have a path of another length than most have, and that length."""
    usual = max((points for points in written.lengths if points > 0), key=written.lengths.__getitem__, default=None)
    return written.lengths.total() - written.lengths[usual or 0], usual


def first_fault(entry: Entry, written: Written) -> str:
    faults = pa.concat_tables(written.first_faults)
    first = faults.take(np.lexsort((faults["number"], faults["input"]))[:1])
    place, text = entry.parsed.in_words(first), first["text"][0].as_py()
    place = place.rpartition(", ")[2] if len(entry.output.inputs) == 1 else place
    return f"{place}: {first['fault'][0]}" + (f", in {text[:60]!r}" if text else "")


def unread_fields(entry: Entry) -> list[str]:
    """The note that lists an output's unread fields, if it has any."""
    understood = entry.parsed.read | (entry.parsed.kept.keys() & {"text", *entry.output.options.renames})
    unread = ", ".join([name for name in entry.parsed.fields if name not in understood][:30])
    return [f"Fields that were not read: {unread}. --map FIELD=THEIRS names one to read."] if unread else []


def known_words(entry: Entry) -> str:
    """What the answers could have been, after a space; nothing for paths."""
    failed = (task for (task, _), written in entry.written.items() if written.tally["failed"])
    return "" if entry.reading else f" {known_answers(failed)}"


def _notes(entry: Entry, written: Written) -> Iterator[str]:
    matched = entry.matched
    left_out = sum(matched.tallies.values(), Counter[str]())
    if failed := written.tally["failed"]:
        causes = "; ".join(f"{cause} ({count:,})" for cause, count in written.faults.most_common(3))
        yield (
            f"{failed:,} outputs are invalid, and count as the model's failures: {causes}. "
            f"The first is {first_fault(entry, written)}.{known_words(entry)}"
        )
    if several := entry.parsed.several_lists:
        yield (
            f"{several:,} answers hold several lists, of which the last was taken. "
            f"The first is {entry.parsed.first_with_several_lists}."
        )
    if unknown := left_out["unknown"]:
        yield f"{unknown:,} rows have unknown keys and were not stored; the first has {matched.first_unknown}."
    if others := left_out["other_agents"]:
        agents = ", ".join(list(dict.fromkeys(matched.other_agents))[:3])
        yield f"{others:,} rows are about other agents, such as {agents}, and were not stored."
    if repeats := written.tally["repeats"]:
        yield f"{repeats:,} rows repeat others exactly, and count once."
    uneven, usual = _uneven(written)
    if uneven:
        yield f"{uneven:,} frames have paths of uneven length" + (
            f"; the others have {usual} points." if usual else "."
        )
