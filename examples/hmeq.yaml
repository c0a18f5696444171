# HMEQ home equity loans. From Baesens, Rösch and Scheule, "Credit Risk Analytics":
# http://www.creditriskanalytics.net/datasets-private2.html (hmeq.csv)
name: HMEQ home equity
data:
  path: data/hmeq.csv
target:
  column: BAD
  definition: The borrower defaulted or became seriously delinquent.
features:
  columns:
    DEBTINC: {label: Debt to income}
    DELINQ: {label: Delinquent credit lines, monotone: increasing}
    DEROG: {label: Derogatory reports, monotone: increasing}
    CLAGE: {label: Oldest credit line (months)}
    NINQ: {label: Recent inquiries}
    CLNO: {label: Credit lines}
    YOJ: {label: Years in the job}
