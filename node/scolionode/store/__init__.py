"""The patient record: facts in a database, and files in a storage. Any number of nodes may share one.

A function that takes the `Store` is a whole transaction. One that takes a `Connection` is part of its caller's.
"""
