# From a policy to one strategy to deploy, on LendingClub's loans of 2007 to 2011 as they were published (LoanStats3a),
# mirrored at https://www.kaggle.com/datasets/wordsforthewise/lending-club
name: Lending Club strategy
data:
  path: data/lendingclub.csv.gz
  date: issue_d
  exposure: loan_amnt
target:
  bad_when: "loan_status IN ('Charged Off', 'Does not meet the credit policy. Status:Charged Off')"
  good_when: "loan_status IN ('Fully Paid', 'Does not meet the credit policy. Status:Fully Paid')"
  definition: The loan was charged off.
derive:
  loan_to_income: loan_amnt / annual_inc
  history_months: date_diff('month', earliest_cr_line, issue_d)
features:
  # Only what is known on the day of the application.
  include:
    - loan_to_income
    - history_months
    - term
    - emp_length
    - home_ownership
    - annual_inc
    - purpose
    - dti
    - delinq_2yrs
    - inq_last_6mths
    - open_acc
    - pub_rec
    - revol_util
  columns:
    loan_to_income: {monotone: increasing, reason: The loan is large for the income}
    history_months: {monotone: decreasing, reason: The credit history is short}
    annual_inc: {monotone: decreasing, reason: The income is low}
    inq_last_6mths: {monotone: increasing, reason: There are many recent inquiries}
    revol_util: {monotone: increasing, reason: The use of revolving credit is high}
split:
  out_of_time_from: 2011-01-01
# Made up for the example; it is not LendingClub's.
policy:
  - {name: Many inquiries, when: inq_last_6mths >= 7, reason: There are many recent inquiries}
  - {name: Large loan, when: loan_to_income > 0.5, reason: The loan is large for the income}
  - {name: Thin file, when: history_months < 24, action: refer, reason: The credit history is short}
knockouts:
  max_rules: 4
  max_decline: 0.05
strategy: [policy, knockouts, flags]
decisions:
  target_approval_rate: 0.85   # of the whole strategy
export:
  dialects: [postgres]
