"""Going back over the repository: finding passages by words and by meaning, and answering from them."""
