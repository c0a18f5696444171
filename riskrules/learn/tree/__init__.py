"""Growing and pruning one tree, for every algorithm.

`fitting.fit_tree` is the way in. An algorithm (`cart`, `guided`, `id3`, `c45`, `oblique`) gives the one `grower` a
splitter and a source of `histograms`. `pruning` and `selection` cut the grown `binned_tree` to size, and `to_model`
turns its bin codes into names and values.
"""
