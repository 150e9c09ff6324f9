"""The lorebank command: wires the parts together and operates them."""
