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
            same_field = self._confusions is not None and self._confusions.field == confusions.field
            self._confusions = confusions
            # Until somebody moves it, the cursor stands on the commonest mistake.
            cursor = None
            if len(confusions.worst) and not (self.has_focus and same_field):
                label, given = confusions.worst.row(0)[:2]
                cursor, self.cursor_column = confusions.labels.index(label), confusions.answers.index(given) + 1
            columns, count = confusions.grid_columns(), len(confusions.labels)
            self.show(columns, count, confusions.grid_rows, cursor=cursor, empty="No labels")

    @property
    def cell(self) -> tuple[str, str | None]:
        """The expected label and the given one."""
        assert self._confusions
        return self._confusions.labels[self.cursor], self._confusions.answers[self.cursor_column - 1]

    def on_rows_highlighted(self) -> None:
        if self._confusions and self.count:
            label, given = self.cell
            words = f"{one_line(label, 60)} → {one_line(answer_name(given), 60)}"
            words = f"{one_line(label, 60)} right" if label == given else words
            shown = self._confusions
            self.border_title = toned(f"Confusions{shown.of}{shown.where} · {shown.count(label, given):,} × {words}")
