"""One module for each format of labels. Its `read(folder)` gives None if the folder is in another format."""
