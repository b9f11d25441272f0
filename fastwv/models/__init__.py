"""The public classes, under the module names that gensim gives them."""
