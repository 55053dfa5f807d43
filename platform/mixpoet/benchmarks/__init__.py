"""Speed, measured the same way on any machine. It needs neither a corpus, nor Ray, nor MLflow."""
