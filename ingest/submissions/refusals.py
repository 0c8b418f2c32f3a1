"""Why an output that was parsed and scored is still not to be stored."""

from drivehouse.ingest.submissions import report
from drivehouse.ingest.submissions.entry import Entry
from drivehouse.ingest.submissions.judging import misreading
from drivehouse.queries.errors import DrivehouseError, InputError


def require_sound_reading(entry: Entry) -> None:
    output, whole, mistake = entry.output, entry.all_written, None
    if entry.reading and not output.options.as_is:
        mistake = misreading(whole.samples, entry.reading.conventions, entry.reading.habits, entry.dataset.facts)
    elif 0 < whole.largest_box_px <= 1 and not output.options.as_is:
        mistake = "the boxes lie within 0 to 1, which looks normalised. Give them in pixels."
    if mistake:
        raise InputError(output.origin, f"it looks misread: {mistake} If it is meant as given, add --as-is.")
    if len(whole.made_for) > 1:
        raise InputError(output.origin, "it mixes answers to questions with answers about frames; split it")
    if whole.tally["failed"] == whole.tally["matched"] > 0 and not output.options.replace:
        raise DrivehouseError(
            f"{output.origin}: none of its {whole.tally['failed']:,} outputs can be read. The first is "
            f"{report.first_fault(entry, whole)}. If the model really failed every time, add --replace."
        )
