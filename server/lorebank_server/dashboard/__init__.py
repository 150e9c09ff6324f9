"""The dashboard: pages rendered on the server, with no script. Each module is one part of it."""
