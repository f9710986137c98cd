"""The confusion matrix as a grid, with the cell under its cursor in words."""

from workbench.base.words import one_line
from workbench.tui.gate.confusions import Confusions, answer_name
from workbench.tui.text import toned
from workbench.tui.widgets.rows import Rows


class Grid(Rows):
    def __init__(self) -> None:
        super().__init__(cells=True, id="grid", classes="box", enter="cases")
        self._confusions: Confusions | None = None

    def fill(self, confusions: Confusions) -> None:
        if confusions is not self._confusions:
            self._confusions = confusions
            self.show(confusions.grid_columns(), len(confusions.labels), confusions.grid_rows, empty="No labels")

    @property
    def cell(self) -> tuple[str, str | None]:
        """The expected label and the given one."""
        assert self._confusions
        return self._confusions.labels[self.cursor], self._confusions.answers[self.cursor_column - 1]

    def on_rows_highlighted(self) -> None:
        if self._confusions and self.count:
            label, given = self.cell
            words = f"{one_line(label, 60)} → {one_line(answer_name(given), 60)}"
            self.border_title = toned(
                f"Confusions{self._confusions.where} · {self._confusions.count(label, given):,} × {words}"
            )
