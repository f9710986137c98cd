from workbench.tui.app import Workbench


def leave(app: Workbench) -> None:
    app.exit()
