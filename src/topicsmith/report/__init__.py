"""Results as charts, and as HTML pages that work offline."""
