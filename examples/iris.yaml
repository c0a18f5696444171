# R. A. Fisher's irises. `python examples/make_data.py` writes the copy that scikit-learn ships.
name: Iris
data:
  path: data/iris.csv
target:
  column: species
  kind: class
tree:
  algorithm: c45
  min_samples_leaf: 2
prune:
  method: pessimistic
