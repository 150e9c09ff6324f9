"""A reader for each client. `read` gives the events of the conversation in a file, from an offset on."""
