"""What stands between a request and its handler: which layers and conditions of a route are guards."""
