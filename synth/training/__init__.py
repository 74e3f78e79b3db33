"""Training the paper's transformer by gradient descent."""
