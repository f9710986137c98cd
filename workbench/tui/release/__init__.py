"""The screen's part in review and release."""
