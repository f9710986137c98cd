"""The terminal screen, which shows the snapshots of a live session or a saved run."""

import os

# Textual reads its frame rate on import. At the default of 60, a key's effect would wait up to 17 ms to be drawn.
os.environ.setdefault("TEXTUAL_FPS", "240")
