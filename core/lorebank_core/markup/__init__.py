"""Reading notes in any markup, and cutting them into chunks."""
