"""From films to the report of their study: the model that measures each, and the words."""
