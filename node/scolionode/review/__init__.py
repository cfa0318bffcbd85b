"""From what a person marks on a study to its next revision."""
