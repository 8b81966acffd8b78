"""`Fit.check`: whether there is structure, whether the theory applies, and the accuracy."""
