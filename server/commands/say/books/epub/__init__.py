"""EPUB 2 and 3. Importing its modules loads lxml."""
