"""The Rules pane, and the reasons for a case's answer."""
