"""What documents' topic shares say about a corpus: its typical documents, and its groups."""
