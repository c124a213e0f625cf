"""The package's exceptions and its warning."""

from collections.abc import Sequence
from dataclasses import dataclass

from devlog._record import Record


class Error(RuntimeError):
    """devlog could not do what it was asked to."""


class DamagedWarning(UserWarning):
    """A ring or an archive is damaged or cut short. All that is intact was read."""


@dataclass(frozen=True)
class Failure:
    """A statement that failed `count` times, with the records of its first failures."""

    count: int
    records: Sequence[Record]

    def __str__(self) -> str:
        first = self.records[0]
        times = "once" if self.count == 1 else f"{self.count:,} times"
        lines = [f"{first.file}:{first.line} in {first.function}: {first.expression} failed {times}"]
        for record in self.records:
            who = (
                f"host thread {record.tid}" if record.block is None else f"block {record.block} thread {record.thread}"
            )
            lines.append(f"  {who}: {record.message}" if record.message else f"  {who}")
        return "\n".join(map(printable, lines))


class KernelFailure(Error):
    """A kernel failed a check, made a NaN, or faulted.

    `failures` has the statements that failed. `nan` is a devlog.torch.NanOrigin if find_nan raised this.
    """

    def __init__(self, message: str, failures: Sequence[Failure] = (), nan: object = None) -> None:
        super().__init__(message)
        self.failures = list(failures)
        self.nan = nan

    @property
    def records(self) -> list[Record]:
        """The records of all the failures."""
        return [record for failure in self.failures for record in failure.records]


def printable(text: str) -> str:
    """Escapes what would act on a terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
