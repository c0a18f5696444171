# A synthetic noisy sine, from `python examples/make_data.py`.
name: Noisy sine
data:
  path: data/sine.csv
target:
  column: y
  kind: amount
features:
  include: [x]
tree:
  criterion: absolute_error  # medians, which the outliers do not move
