"""A model's answers: a class, the answer to a LLaVA question, or whether it saw a hazard."""

from typing import Any

import pyarrow as pa

from drivehouse.ingest.parsing.decoding import Finite, convert, match_label, number_or_none, require_label
from drivehouse.ingest.parsing.errors import BadValueError
from drivehouse.ingest.records import OFFICIAL_TRACK, Batch, is_null
from drivehouse.ingest.submissions.staging import Staging, staged_table
from drivehouse.queries.evaluation.tasks import tasks_of
from drivehouse.queries.labels import TASK_LABELS, label_of_sentence
from drivehouse.queries.sqltext import Row

_VERDICT_FIELDS, _TEXT_FIELDS = ("detected", "label", "probability"), ("text", "answer")
ANSWER_FIELDS = (*_VERDICT_FIELDS, *_TEXT_FIELDS)
FIELDS = ("task", "agent", "question_id", "box", *ANSWER_FIELDS)
_YES, _NO = ("true", "yes", "1", "1.0", "detected"), ("false", "no", "0", "0.0", "not_detected")


def stage_answers(batch: Batch, staging: Staging) -> pa.Table:
    columns = {name: batch.values(name) for name in (*FIELDS, "id", OFFICIAL_TRACK, "scene_id")}
    # Output files often keep the truth beside the prediction, so where --map names an answer, no other counts.
    is_hazard = "hazard" in tasks_of(staging.dataset)
    for rivals in (_VERDICT_FIELDS, _TEXT_FIELDS) if is_hazard else (ANSWER_FIELDS,):
        if staging.mapped & set(rivals):
            columns |= {name: [None] * len(batch) for name in rivals if name not in staging.mapped}
    answers = []
    for row in range(len(batch)):
        given = {name: None if is_null(values[row]) else values[row] for name, values in columns.items()}
        try:
            answers.append(_answer(given, staging))
        except BadValueError as error:
            raise batch.error(row, str(error)) from None
        if answers[-1]["label"] is None:
            said = next((given[name] for name in ANSWER_FIELDS if given[name] is not None), None)
            staging.note_fault(batch, row, "null" if said is None else f"{said!r:.60}")
    by_question = [answer["question_id"] is not None for answer in answers]
    keys = staging.keys(batch, [answer["task"] for answer in answers], by_question)
    return staged_table(keys | {name: [answer[name] for answer in answers] for name in answers[0]})


def _answer(given: Row, staging: Staging) -> Row:
    # A bare `id` names a question only in a row without a scene: elsewhere it is the row's own.
    question_id = given["question_id"] or (given["id"] if given["scene_id"] is None else None)
    task = _task(given, question_id is not None, staging)
    text = next((given[name] for name in _TEXT_FIELDS if isinstance(given[name], str)), None)
    probability = number_or_none(given["probability"])
    if probability is not None and not 0 <= probability <= 1:
        probability = None
    answer = {
        "task": task,
        "agent": None,
        "question_id": None,
        "text": text,
        "probability": probability,
        "box": None,
    }
    if task == "hazard":
        stated = given["label"] if given["detected"] is None else given["detected"]
        return answer | {"label": _yes_or_no(stated, probability, "detected"), "box": _box(given["box"])}
    if task != "crossing":
        return answer | {"agent": "ego", "label": _label(given, task)}
    staging.made_for.add("questions" if question_id else "official" if given[OFFICIAL_TRACK] else "votes")
    return answer | {
        "agent": None if given["agent"] is None else _agent(given["agent"]),
        "question_id": None if question_id is None else str(question_id),
        "label": _label(given, task) or _yes_or_no(given["label"], probability, "cross"),
    }


def _task(given: Row, names_question: bool, staging: Staging) -> str:
    offered = tuple(task for task in tasks_of(staging.dataset) if task != "trajectory")
    stated = {require_label(str(task), offered, "task") for task in (given["task"], staging.task) if task}
    if len(stated) > 1:
        raise BadValueError(f"field task: {given['task']!r}, but --task is {staging.task}")
    if stated:
        return stated.pop()
    if len(offered) == 1 or (names_question and "crossing" in offered):
        return offered[0]
    raise BadValueError(f"missing field task, one of {', '.join(offered)}; or give --task")


def _label(given: Row, task: str) -> str | None:
    """The class that the label field gives or, without one, the model's words."""
    read = {
        name: match_label(said.strip().rstrip("."), TASK_LABELS[task]) or label_of_sentence(said, task)
        for name in ("label", *_TEXT_FIELDS)
        if isinstance(said := given[name], str)
    }
    if len(set(read.values()) - {None}) > 1 or ("label" not in read and len(set(read.values())) > 1):
        raise BadValueError(
            f"the fields {' and '.join(read)} differ, and one may hold the truth. Say which is the model's with "
            "--map label=THEIRS"
        )
    return read.get("label") if given["label"] is not None else next(iter(read.values()), None)


def _yes_or_no(stated: Any, probability: float | None, label: str) -> str | None:
    """`label` or its negation, from a flag or, without one, from a probability."""
    if stated is None and probability is not None:
        stated = probability >= 0.5
    word = str(stated).strip().rstrip(".").lower()
    return label if word in _YES else f"not_{label}" if word in _NO else None


def _agent(stated: Any) -> str:
    number = number_or_none(stated)
    return f"track_{number:.0f}" if number is not None and number.is_integer() else str(stated)


def _box(stated: Any) -> list[float] | None:
    """A box that is not four finite numbers in order overlaps nothing."""
    try:
        box: tuple[float, ...] = convert(stated, tuple[Finite, Finite, Finite, Finite])
    except BadValueError:
        return None
    return list(box) if box[0] <= box[2] and box[1] <= box[3] else None
