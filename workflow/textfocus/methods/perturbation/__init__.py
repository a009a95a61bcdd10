"""Methods that remove parts of the input, and fit or compare the outputs."""
