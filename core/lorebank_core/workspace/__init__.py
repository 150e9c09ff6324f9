"""The folders that are served, their projects, and which of their files count. It never writes to them."""
