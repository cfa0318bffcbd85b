"""From a radiograph to its landmarks: framing the networks' views, and decoding what they return."""
