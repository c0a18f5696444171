# A handful of large, stable rules for a policy document.
data: {path: loans.csv}
target: {column: overdue}
tree: {algorithm: guided, max_depth: 3, max_leaves: 6, min_samples_leaf: 0.03}
prune: {rule: one_se}
