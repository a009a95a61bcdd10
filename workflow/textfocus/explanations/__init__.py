"""The result of explaining one input, and its views: terminal, page and notebook."""
