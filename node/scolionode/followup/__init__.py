"""Today's film against the same patient's earlier reports: finding them, aligning the spines, and the change."""
