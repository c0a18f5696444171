# The models beside this file were fitted with it, on the demo's synthetic book.
name: Format 1
data: {path: synthetic_loans.csv, id: loan_id, date: applied_on, exposure: amount}
target: {column: defaulted, bad: [1], good: [0]}
features:
  include: [debt_ratio, recent_inquiries, months_employed, purpose]
  protected: [sex]
  columns:
    debt_ratio: {label: Debt ratio, monotone: increasing, reason: Debt is high for the income}
    recent_inquiries: {special: [0]}
split: {test: 0.3, out_of_time_from: 2024-09-01, seed: 7}
tree: {max_leaves: 6, min_samples_leaf: auto}
prune: {method: cost_complexity, rule: best}
overrides:
  - {node: root, split: debt_ratio, at: 45}
scaling: {base: 600, odds: 50, pdo: 20}
scorecard: {max_bins: 3}
decisions: {refer_above: 0.1, decline_above: 0.3}
policy:
  - {name: High debt, when: debt_ratio > 60, action: decline}
challengers:
  save: true
  forest: {trees: 0}
  boosting: {rounds: 3, max_depth: 3}
export: {dialects: [postgres], table: risk.applications}
report: {language: en, bootstraps: 0}
