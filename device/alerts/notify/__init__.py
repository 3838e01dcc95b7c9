"""Messages to destinations. Start at `dispatcher.py`."""
