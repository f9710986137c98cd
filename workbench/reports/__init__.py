"""A result as text, JSON, JUnit or Markdown."""
