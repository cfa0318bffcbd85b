"""What the node tells its operators: logs, metrics and the audit record. None holds a patient's name or ID."""
