# CART as the textbooks and scikit-learn grow it: every value a candidate, no limits, pruned by accuracy.
data: {path: loans.csv}
target: {column: overdue}
tree: {criterion: gini, max_depth: null, max_leaves: null, min_samples_leaf: 1, max_bins: null, category_penalty: 0}
prune: {folds: 10, metric: accuracy, rule: one_se}
