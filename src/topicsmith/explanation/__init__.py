"""A network described for people: its diagram, story, formulas, plan and generated source."""
