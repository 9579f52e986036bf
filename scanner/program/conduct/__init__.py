"""What a piece of code does for security: whom it checks, what it changes, and which of its values a client chose."""
