"""From traces to figures, tables and charts."""
