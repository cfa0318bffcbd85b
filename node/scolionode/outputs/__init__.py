"""The SR, the secondary capture and the presentation state: three renderings of one assessment."""
