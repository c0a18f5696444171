# German credit, by H. Hofmann: https://archive.ics.uci.edu/dataset/144/statlog+german+credit+data
# This config reads a CSV copy with named columns. For UCI's own german.data, use:
#   riskrules init german.data --target column_21 --bad 2 --out german.yaml
name: German credit
data:
  path: data/german.csv
target:
  column: default
  bad: [2]
features:
  # personal_status and foreign_worker are recognised as protected without being named.
  protected: [age]
