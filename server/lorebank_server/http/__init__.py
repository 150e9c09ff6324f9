"""The gateway: MCP over HTTP."""
