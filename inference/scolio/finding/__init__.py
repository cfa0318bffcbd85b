"""From a radiograph to a spine: framing the networks' views, and decoding what they return."""
