"""One method on one task."""

from collections.abc import Callable
from dataclasses import dataclass

from nsplan.errors import ReplyCutOffError
from nsplan.evaluation.revision import current_commit

COMMIT = current_commit()


@dataclass(frozen=True)
class Trial:
    """`run` takes a model and gives a row. `default` says whether nsplan does the task with no model."""

    method: str
    task: str
    run: Callable
    default: Callable | None = None
    outside: bool = False

    @property
    def name(self):
        return f"{self.method}/{self.task}"

    def row(self, model):
        try:
            found = self.run(model)
        except ReplyCutOffError:
            found = {"success": False, "status": "cut off"}
        head = {"format": 1, "method": self.method, "task": self.task, "model": model.name, "commit": COMMIT}
        return {**head, **found, "default": self.default and self.default(), "outside": self.outside}
