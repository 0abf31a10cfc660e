"""Finding experts: the documents of each author, and how a query ranks them."""
