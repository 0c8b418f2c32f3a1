"""Methods that find frames and mark them."""

from collections.abc import Mapping, Sequence
from typing import Any

from drivehouse.house.base import Base, listed, texts
from drivehouse.queries.report import Report


class Curating(Base):
    def annotate(self, data: Any, *, dataset: str, map: Mapping[str, str] | None = None) -> Report:
        """Add columns to samples, from files or a data frame with scene_id, optional frame, and those columns."""
        from drivehouse.ingest.curation.annotate import annotate

        return annotate(self.store, data, dataset, map or {}, self.notify)

    def tag(
        self,
        name: str,
        *,
        dataset: str,
        where: str | Sequence[str] = (),
        split: str | Sequence[str] = (),
        remove: bool = False,
    ) -> Report:
        """Add the frames that meet `where` now to a boolean column of samples; with `remove`, take them out."""
        from drivehouse.ingest.curation.tags import tag
        from drivehouse.queries.evaluation.selection import Selection

        # An empty condition is refused, so that an unset variable cannot remove a whole tag.
        selection = Selection(tuple(listed(split)), tuple(listed(where)))
        return tag(self.store, name, dataset, selection, remove=remove, notify=self.notify)

    def correct(self, data: Any, *, dataset: str = "counterfactual") -> Report:
        """Correct hazard categories, from rows of scene_id and category or a dict of them."""
        from drivehouse.ingest.curation.corrections import correct

        return correct(self.store, data, dataset, self.notify)

    def similar(
        self, dataset: str, scene: str, frame: int | None = None, *, in_: str | Sequence[str] = (), limit: int = 20
    ) -> Report:
        """The frames of other scenes whose past and future lie nearest to this one's. `in_` searches other datasets."""
        from drivehouse.warehouse.similar import similar

        with self.session() as session:
            return similar(session, dataset, scene, frame, texts("in_", in_), limit)
