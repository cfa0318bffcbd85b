"""The worker process and its stages: measure each film, derive the report, render its outputs."""
