"""How far a backfill has come. A progress bar or a metrics page may read it at any time."""

from dataclasses import dataclass, field


@dataclass
class Progress:
    signed: int = 0  # Written, which when erasing means cleared.
    fresh: int = 0  # Found with current signatures at the first look.
    changed: int = 0  # Deleted meanwhile, or rewritten faster than they could be signed.
    failed: int = 0
    refused: dict[str, str] = field(default_factory=dict)  # Why, by index.

    phase: str = ""
    total: int = 0  # Of the phase. An estimate when sliced.
    done: int = 0
    paused: str = ""  # Why, while it waits for the cluster.
    last_pass: float = 0.0  # When it last had seen every write, in seconds of the epoch.

    @property
    def remaining(self) -> int:
        return max(self.total - self.done, 0)

    def begin(self, phase: str, total: int) -> None:
        self.phase, self.total, self.done = phase, total, 0
