"""How clients reach Lorebank: MCP tools and transports."""
