"""The seven arguments of Ritov's essay, as simulations whose claims are checked by computation."""
