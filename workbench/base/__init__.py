"""What every package uses: errors, limits, files, git and text. The worker process loads parts of it."""
