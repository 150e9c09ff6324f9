"""Past conversations with agents: reading them from the clients' files, keeping them and finding them."""
