"""What the app-wide keys do."""
