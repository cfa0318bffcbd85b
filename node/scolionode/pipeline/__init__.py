"""The running node: `intake` spools and selects, `measuring` drives the workers, `outbox` delivers."""
