"""The networks in PyTorch, their training and their export."""
