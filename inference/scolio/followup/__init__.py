"""A film against the same patient's earlier ones: aligning the spines, and judging each change."""
