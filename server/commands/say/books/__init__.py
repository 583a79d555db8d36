"""Finds the chapters of an EPUB, a Markdown file or a plain text, and leaves out what is not for the ear."""
