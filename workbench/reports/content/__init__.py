"""What a report says, written once. The terminal, Markdown and HTML only lay it out."""
