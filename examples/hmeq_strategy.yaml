# From a policy in force to a new strategy. The policy is invented; hmeq.yaml says where to get the data.
#   riskrules audit examples/hmeq_strategy.yaml   back-tests the policy alone
#   riskrules run examples/hmeq_strategy.yaml     adds new decisions, and the swap set between the two
name: HMEQ strategy
data:
  path: data/hmeq.csv
  exposure: LOAN
target:
  column: BAD
features:
  columns:
    DEBTINC: {label: Debt to income, reason: {high: Debt is high for the income, missing: Debt is not documented}}
    DELINQ: {label: Delinquent credit lines, monotone: increasing, reason: Delinquent credit lines}
    DEROG: {label: Derogatory reports, monotone: increasing, reason: Derogatory reports}
    CLAGE: {label: Oldest credit line (months), reason: Credit history is short}
    NINQ: {label: Recent inquiries, reason: Too many recent inquiries}
    CLNO: {label: Credit lines, reason: Number of credit lines}
    YOJ: {label: Years in the job, reason: Length of employment}
    JOB: {reason: Type of employment}
    REASON: {reason: Purpose of the loan}
    VALUE: {reason: Value of the property}
    MORTDUE: {reason: Amount of the existing mortgage}
policy:
  - {name: High debt, when: DEBTINC > 45}
  - {name: Delinquencies, when: DELINQ >= 2}
  - {name: Many delinquencies, when: DELINQ >= 4}
  - {name: New in the job, when: YOJ < 1, action: refer}
  - {name: Very large loan, when: LOAN > 100000}
overrides:
  - {node: root, split: DEBTINC, at: 45, why: The committee keeps its debt limit.}
  - {node: root, ban: [JOB], why: Occupation is not verified.}
decisions:
  refer_above: 0.25
  decline_above: 0.5
scorecard:
  bins:
    DEBTINC: [30, 40, 45]
export:
  dialects: [postgres]
  lowercase: true
