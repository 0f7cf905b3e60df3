"""What the service answers, laid out for reading."""
