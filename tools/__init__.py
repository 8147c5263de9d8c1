"""What builds the book. The package never imports this."""
