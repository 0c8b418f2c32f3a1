"""--as chat and --as llava: a prompt and its answer on each line of JSON, with images and clips as files."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from drivehouse.queries.errors import DrivehouseError
from drivehouse.warehouse.export.forms.json_files import write_lines
from drivehouse.warehouse.export.forms.media_files import MediaFiles
from drivehouse.warehouse.export.forms.parquet import ParquetForm
from drivehouse.warehouse.export.manifest import MEDIA_FOLDERS, TRAINER_INDEX_NAME, Manifest, PartFile, Split
from drivehouse.warehouse.export.plan import Plan
from drivehouse.warehouse.export.prompts.text_columns import ANSWER, PROMPT

# Trainers count these against a row's files, so they must not come in with a dataset's own words.
_PLACEHOLDER = r"<(image|video|audio)>\n?"


class ChatForm(ParquetForm):
    ROWS_WITH_IMAGES = 256
    # The columns of the turns, by the names that LLaMA-Factory gives them.
    TURNS, TAGS = (
        "messages",
        {"role_tag": "role", "content_tag": "content", "user_tag": "user", "assistant_tag": "assistant"},
    )

    def __init__(self, plan: Plan, folder: Path) -> None:
        super().__init__(plan, folder)
        assert plan.dialogues
        self.dialogues, self.medium = plan.dialogues, "video" if plan.dialogues.is_clip else "image"
        self._files = self.enter_context(MediaFiles(self.images, folder)) if plan.options.images else None
        self._media_columns: dict[str, str] = {}
        if self._files and (taken := {split["split"].lower() for split in plan.splits} & set(MEDIA_FOLDERS)):
            raise DrivehouseError(f"The folder {min(taken)} is for the export's media. Give the split another name.")

    def finished(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        prompts, answers = (_without_placeholders(batch[name]) for name in (PROMPT, ANSWER))
        paths = pa.nulls(len(batch), pa.string())
        if self._files:
            paths = self._files.clips(batch) if self.dialogues.is_clip else self._files.stills(batch)
            self.missing[self.medium] += paths.null_count
            prompts = pc.if_else(
                paths.is_valid(), pc.binary_join_element_wise(f"<{self.medium}>", prompts, "\n"), prompts
            )
        role, content = self.TAGS["role_tag"], self.TAGS["content_tag"]
        self.types[self.TURNS] = f'STRUCT("{role}" VARCHAR, "{content}" VARCHAR)[]'
        added = self.around(batch, {self.TURNS: self._turns(prompts, answers)}, paths)
        if taken := added.keys() & self.plan.columns:
            raise DrivehouseError(f"This form has a column {min(taken)} of its own. Leave it out of --columns.")
        return pa.record_batch({name: batch[name] for name in self.plan.columns} | added)

    def around(self, batch: pa.RecordBatch, turns: dict[str, pa.Array], paths: pa.Array) -> dict[str, pa.Array]:
        """The form's own columns: the turns, and each row's file."""
        columns = {"images": _listed(pa.nulls(len(batch), pa.string()))}
        if self.plan.options.images:
            columns[f"{self.medium}s"] = _listed(paths)
        self.types |= dict.fromkeys(columns, "VARCHAR[]")
        self._media_columns = {name: name for name in columns}
        return turns | columns

    def write_split(self, name: str, batches: Iterable[pa.RecordBatch]) -> list[PartFile]:
        return write_lines(self.folder / name, batches, self.plan.options.shard_bytes)

    def completed(self, manifest: Manifest) -> Manifest:
        index = {name: self._index_entry(name, split) for name, split in manifest.splits.items()}
        (self.folder / TRAINER_INDEX_NAME).write_text(json.dumps(index, indent=1) + "\n", encoding="utf-8")
        used = {dataset.name for dataset in self.plan.datasets}
        dialogues = [dialogue for dialogue in self.dialogues.by_dataset if dialogue.dataset in used]
        return replace(manifest, dialogues=dialogues, media=self._files.summary() if self._files else None)

    def _index_entry(self, name: str, split: Split) -> dict[str, Any]:
        """A split as LLaMA-Factory is told of it. It fails on a column of files that is named, but in no row."""
        has_files = split.missing_images.get(self.medium, 0) < split.rows
        columns = {"messages": self.TURNS, **(self._media_columns if has_files else {})}
        return {"file_name": name, "formatting": "sharegpt", "columns": columns, "tags": self.TAGS}

    def _turns(self, prompts: pa.Array, answers: pa.Array) -> pa.Array:
        rows = np.arange(len(prompts))
        contents = pa.concat_arrays([prompts, answers]).take(np.stack([rows, rows + len(rows)], axis=1).ravel())
        roles = pa.array([self.TAGS["user_tag"], self.TAGS["assistant_tag"]]).take(np.tile([0, 1], len(rows)))
        turns = pa.StructArray.from_arrays([roles, contents], [self.TAGS["role_tag"], self.TAGS["content_tag"]])
        return pa.ListArray.from_arrays(np.arange(0, len(turns) + 1, 2, dtype=np.int32), turns)


class LlavaForm(ChatForm):
    TURNS, TAGS = (
        "conversations",
        {"role_tag": "from", "content_tag": "value", "user_tag": "human", "assistant_tag": "gpt"},
    )

    def __init__(self, plan: Plan, folder: Path) -> None:
        super().__init__(plan, folder)
        self._rows_before = 0

    def around(self, batch: pa.RecordBatch, turns: dict[str, pa.Array], paths: pa.Array) -> dict[str, pa.Array]:
        numbers = np.arange(self._rows_before, self._rows_before + len(batch))
        self._rows_before += len(batch)
        ids = batch["question_id"] if "question_id" in self.dialogues.key else pa.array(numbers).cast(pa.string())
        media = {self.medium: paths} if self.plan.options.images else {}
        self.types |= dict.fromkeys(("id", *media), "VARCHAR")
        self._media_columns = {f"{name}s": name for name in media}
        return {"id": ids, **turns, **media}


def _without_placeholders(texts: pa.Array) -> pa.Array:
    start, stop = np.frombuffer(texts.buffers()[1], np.int32)[[texts.offset, texts.offset + len(texts)]]
    may_have_any = (np.frombuffer(texts.buffers()[2], np.uint8)[start:stop] == ord("<")).any()  # Far faster to tell.
    while may_have_any and pc.any(pc.match_substring_regex(texts, _PLACEHOLDER)).as_py():
        texts = pc.replace_substring_regex(texts, _PLACEHOLDER, "")
    return texts


def _listed(paths: pa.Array) -> pa.Array:
    """A list of one for each path, and an empty one for NULL."""
    offsets = np.concatenate([[0], np.cumsum(paths.is_valid().to_numpy(zero_copy_only=False))])
    return pa.ListArray.from_arrays(offsets.astype(np.int32), paths.drop_null())
