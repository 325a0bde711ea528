"""The networks. Each maps (batch, channels, rows, columns) to logits."""
