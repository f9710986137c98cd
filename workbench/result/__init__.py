"""A finished run: its veil, its tables and its saved form."""
