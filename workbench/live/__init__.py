"""Watches files, redoes the stages whose inputs changed, and publishes snapshots."""
