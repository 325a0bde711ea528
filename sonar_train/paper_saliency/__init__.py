"""MB-CEDN as Sledge et al. give it: on VGG13, from masks and fused weak detectors."""
