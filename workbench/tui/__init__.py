"""The screen: a thin view of live snapshots."""
