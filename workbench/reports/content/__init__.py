"""The sections of the gate's report. The terminal, Markdown and HTML all show these same sections."""
