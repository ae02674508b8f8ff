"""One interface for every library's models, and what they predict."""
