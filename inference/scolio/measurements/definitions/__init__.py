"""The measurements of one film. Every `Definition` in this folder is measured and shown."""
