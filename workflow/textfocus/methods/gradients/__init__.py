"""Methods that follow the gradient of the output with respect to the embeddings."""
