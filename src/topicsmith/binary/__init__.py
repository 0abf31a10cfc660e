"""Models of which words a document holds, as functions over arrays."""
