"""From sources to clean, split, labelled Parquet."""
