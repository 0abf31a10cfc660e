"""WARBLE (Capdevila 2019, chapter 5): posts as a mixture of events and a background."""
