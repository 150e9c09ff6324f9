"""Setting up what surrounds Lorebank: clients' files, its own config file, and a service."""
