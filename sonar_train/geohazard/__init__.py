"""Trains models of boulders and rock: from simulation, from masks, and from reviews."""
