"""The network interfaces, the processes behind them, and the command line."""
