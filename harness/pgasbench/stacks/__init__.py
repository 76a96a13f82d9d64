"""The runtimes as installed: how to find them, compile for them and start them."""
