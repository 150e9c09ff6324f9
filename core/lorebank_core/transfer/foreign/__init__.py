"""Reading what other products have stored. Nothing here writes to them."""
