# LendingClub loans of 2007 to 2011 (LoanStats3a), mirrored at https://www.kaggle.com/datasets/wordsforthewise/lending-club
name: Lending Club 2007-2011
data:
  path: data/lendingclub.csv.gz
  date: issue_d
  exposure: loan_amnt
target:
  column: loan_status
  bad: [Charged Off, "Does not meet the credit policy. Status:Charged Off"]
  good: [Fully Paid, "Does not meet the credit policy. Status:Fully Paid"]
  definition: The loan was charged off.
features:
  # Only what is known on the day of the application: recoveries, total_* and last_* give the outcome away.
  include:
    - loan_amnt
    - term
    - emp_length
    - home_ownership
    - annual_inc
    - verification_status
    - purpose
    - addr_state
    - dti
    - delinq_2yrs
    - inq_last_6mths
    - mths_since_last_delinq
    - mths_since_last_record
    - open_acc
    - pub_rec
    - revol_bal
    - revol_util
    - total_acc
split:
  out_of_time_from: 2011-01-01
decisions:
  target_approval_rate: 0.85
