"""The paper's evolution of networks by NEAT."""
