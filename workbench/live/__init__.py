"""Watches files, reruns the pipeline when they change, and publishes snapshots for the screen."""
