# The run beside this file was made with it, on the synthetic loans.csv.
name: Stored run
data: {path: loans.csv, id: ref, date: opened, weight: w, missing: [-999, unknown], where: late <> 4}
target: {column: status, bad: Written off, good: Paid}
features:
  include: [debt, income, late, home, product, guarantor]
  columns: {late: {special: [98]}, product: {type: category}}
tree: {max_leaves: 10, min_samples_leaf: 15}
prune: {method: none}
scorecard: {max_bins: 3}
decisions: {refer_above: 0.15, decline_above: 0.3}
challengers: {save: true, forest: {trees: 2, max_depth: 4}, boosting: {rounds: 3, max_depth: 3}}
report: {bootstraps: 0}
