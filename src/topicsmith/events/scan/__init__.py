"""Tweet-SCAN (Capdevila 2019, chapter 4): events as density-connected posts."""
