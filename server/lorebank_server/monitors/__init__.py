"""Tools that wait for something on the user's own machine. Only `stdio` may offer them."""
