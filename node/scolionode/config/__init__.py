"""The YAML file: `schema` says what it holds, and `loading` reads it."""
