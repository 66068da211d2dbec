"""The book's experiments: the paper's protocol, the released code, and display."""
