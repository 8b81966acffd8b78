"""The papers' table and figures, and the experiments that check the theory."""
