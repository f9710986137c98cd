"""The screen: a thin view of live snapshots."""

import os

# Textual draws on the next tick of this clock, which it reads on import. At its usual 60, a key waits up to 17 ms.
os.environ.setdefault("TEXTUAL_FPS", "240")
