"""`evenvox bench tokens`: the autoregressive engine, measured as text-generation servers measure themselves."""
