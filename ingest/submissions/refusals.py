"""Why an output that was parsed and scored is still not to be stored."""

from collections.abc import Callable, Iterator

from drivehouse.ingest.parsing.batch import may_be_weights, spellings
from drivehouse.ingest.submissions import report
from drivehouse.ingest.submissions.earlier import held_as
from drivehouse.ingest.submissions.entry import Entry
from drivehouse.ingest.submissions.judging import equals_the_truth, misreading
from drivehouse.ingest.submissions.storing import Written
from drivehouse.ingest.submissions.trial import by_input
from drivehouse.queries.errors import DrivehouseError, InputError
from drivehouse.queries.messages import Message, Option
from drivehouse.warehouse.store.folder import Store
from drivehouse.warehouse.store.snapshot import Snapshot

_MIN_SCENES_OF_A_SHARD = 15  # In fewer, one model's quirks can look like another reading.


def require_sound_reading(store: Store, entry: Entry, with_entry: Callable[[], Snapshot]) -> None:
    """`with_entry` gives the warehouse as it would be with this output."""
    output, options, whole = entry.output, entry.output.options, entry.all_written
    if not options.as_is:
        if entry.parsed.if_the_truth and _equals_the_truth(store, entry, with_entry):
            raise entry.parsed.if_the_truth
        for origin, mistake in _mistakes(entry, whole):
            raise InputError(
                origin, Message("it looks misread: ", mistake, " If it is meant as given, add ", Option("as_is"), ".")
            )
    if len(whole.made_for) > 1:
        raise InputError(output.origin, "it mixes answers to questions with answers about frames; split it")
    if (whole.modes or 1) > 1:
        _require_no_unread_weights(entry)
    if whole.tally["failed"] == whole.tally["matched"] > 0 and not (
        options.as_is if options.append else options.replace
    ):
        sentences = [
            f"{output.origin}: none of its {whole.tally['failed']:,} outputs can be read.",
            f"The first is {report.first_fault(entry, whole)}.{report.known_words(entry)}",
            *report.unread_fields(entry),
            f"If the model really failed every time, add {'--as-is' if options.append else '--replace'}.",
        ]
        raise DrivehouseError(" ".join(sentences))


def _equals_the_truth(store: Store, entry: Entry, with_entry: Callable[[], Snapshot]) -> bool:
    if entry.reading:
        given = entry.reading.conventions, entry.reading.layout, entry.dataset.facts, entry.start_speeds
        return equals_the_truth(entry.all_written.samples, *given)
    contents = with_entry()
    stored = (
        (held_as(contents, blank), entry.written[task_variant]) for task_variant, blank in entry.submissions.items()
    )
    return any(
        report.are_all_right(report.statuses_of(store, contents, own, written)) for own, written in stored if own
    )


def _mistakes(entry: Entry, whole: Written) -> Iterator[tuple[str, str]]:
    """Each misreading, with the files that have it. One shard may come from another version of the user's script."""
    if not entry.reading:
        if 0 < whole.largest_box_px <= 1:
            yield entry.output.origin, "the boxes lie within 0 to 1, which looks normalised. Give them in pixels."
        return
    given = entry.reading.conventions, entry.reading.layout, entry.dataset.facts, entry.start_speeds
    shards = list(by_input(whole.samples, _MIN_SCENES_OF_A_SHARD)) if len(entry.output.inputs) > 1 else []
    found = {position: mistake for position, sample in shards if (mistake := misreading([sample], *given))}
    if 0 < 2 * len(found) <= len(shards):
        position, mistake = next(iter(found.items()))
        yield (
            entry.parsed.places[position][0],
            Message("unlike the other files, ", mistake, " Add it by itself, with ", Option("append"), "."),
        )
    if mistake := misreading(whole.samples, *given) or next(iter(found.values()), None):
        yield entry.output.origin, mistake


def _require_no_unread_weights(entry: Entry) -> None:
    known = spellings("probabilities")
    if "probabilities" in entry.output.options.renames or entry.parsed.read.intersection(known):
        return
    for name in (
        name for name in entry.parsed.fields if name not in known and "." not in name and may_be_weights(name)
    ):
        raise InputError(
            entry.output.origin,
            f"it has several modes, and the field {name} may rank them. If it does, add --map probabilities={name}; "
            "if not, --map probabilities=",
        )
