"""Finding a patient's earlier reports, in a PACS or in files that the user names."""
