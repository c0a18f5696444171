# Default of credit card clients, by I-C. Yeh: https://archive.ics.uci.edu/dataset/350/default+of+credit+card+clients
# UCI's own .xls file works too.
name: Taiwan credit cards
data:
  path: data/taiwan.csv
  id: ID
target:
  column: default payment next month
features:
  protected: [SEX, MARRIAGE, AGE]
  columns:
    EDUCATION: {type: category}
decisions:
  refer_above: 0.35
  decline_above: 0.55
