"""Metrics and figures, from the judges that it is handed."""
