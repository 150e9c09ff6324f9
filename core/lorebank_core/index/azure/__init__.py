"""The index in Azure AI Search, through its REST API."""
