"""What the node tells its operators: its health, reviewers' verdicts and who was turned away. None names a patient."""
