"""The index in Azure AI Search, through its REST API.

Its searchable text is our own term ids, so that its candidates are ranked like any others. It shows writes
late, so a write returns only when the stamps of the documents that it replaced are gone.
"""
