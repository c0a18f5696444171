# Loss given default. From Baesens, Rösch and Scheule, "Credit Risk Analytics":
# http://www.creditriskanalytics.net/datasets-private2.html (lgd.csv)
name: Loss given default
data:
  path: data/lgd.csv
target:
  column: lgd_time
  kind: amount
features:
  # The file's other columns are computed from the loss itself.
  include: [LTV, purpose1]
  columns:
    LTV: {label: Loan to value, monotone: increasing}
