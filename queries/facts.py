"""What a reader declares about its dataset. Scoring, export, checks and pages go by this, not by its name."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Task:
    truth: str  # The table that holds its truth.
    variants: tuple[str, ...] = ()
    truth_if: str | None = None  # A boolean column of that table, where only some of its rows are the truth.


@dataclass(frozen=True)
class Facts:
    licence: str
    use_limits: str = ""
    horizon_s: float | None = None
    rate_hz: float | None = None
    published: dict[str, int] = field(default_factory=dict)  # Counts on the card, by measure.
    fields: dict[str, str] = field(default_factory=dict)  # Keys of frames.extra that samples shows, with types.
    tasks: dict[str, Task] = field(default_factory=lambda: {"trajectory": Task("trajectories")})
    family: str | None = None  # Datasets of one family share their scene ids.
    cautions: dict[str, str] = field(default_factory=dict)  # What to say beside a task's scores, by task.
