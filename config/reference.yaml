# yaml-language-server: $schema=schema.json
# Every key, with its default. Only data.path and target.column are required.

# Names the run and its reports.
name: "loans"

# local or spark.
engine: "local"

# Where the loans are, and the columns with a role.
data:
  # The loan table, relative to this file: text, Excel, Parquet, SAS and more.
  path: loans.csv
  # A database in place of path. ${NAME} is read from the environment.
  url: null
  # The SELECT to run at url. Order it, so that the split is reproducible.
  query: null
  # A column with one value per row; carried into scores and SQL.
  id: null
  # A customer's rows stay on one side of the test split and of every fold.
  customer: null
  # The application date.
  date: null
  # An amount, for amount-weighted rates.
  exposure: null
  # A sampling weight. Rates are weighted; size limits count rows.
  weight: null
  # One SQL condition: the rows to keep.
  where: null
  # The worksheet, or the file inside a zip. Found when left out.
  sheet: null
  # The row of column names, from 1. With 0 there is none, and columns are column_1, column_2...
  header_row: null
  # Such as utf-8, utf-16, gbk or cp1252. Found when left out.
  encoding: null
  # One character, or tab or space. Found when left out.
  separator: null
  # The decimal mark. Found when left out.
  decimal: null
  # Such as '%d/%m/%Y'. Needed when day and month cannot be told apart.
  date_format: null
  # Further words and codes that mean a blank, in any column and in every export.
  missing: []

# New inputs, each with its formula, as in ratio: loan_amnt / annual_inc.
derive: {}

# What is predicted.
target:
  # The outcome. Required, unless bad_when is given.
  column: overdue
  # In place of column and bad: a condition that means a default, as MOB1 > 15.
  bad_when: null
  # With bad_when: what means no default. The rest is then indeterminate.
  good_when: null
  # default (good or bad), class (several classes) or amount (regression).
  kind: "default"
  # The values that mean a default. May be left out for 0/1 and true/false.
  bad: []
  # The values that mean no default. Required when the column has further values.
  good: []
  # Values that are scored and counted but never fitted, like a blank.
  indeterminate: []
  # What counts as a default, in words, for the report.
  definition: null
  # The outcome window. Cohorts too young for it are excluded whole.
  window_months: null
  # The day on which the outcomes were observed; goes with window_months.
  as_of: null

# Which columns the models may use.
features:
  # The inputs. null: every column without a role, less the screened ones.
  include: null
  # Columns to leave out.
  exclude: []
  # Never inputs; used for the fairness tables.
  protected: []
  # The only way to use a protected column; the report says so.
  allow_protected: []
  # Special codes for every number column that holds them.
  special: []
  # Settings per column.
  columns: {}
  #  NAME:
  #    # The column's name in rules and reports.
  #    label: null
  #    # number or category.
  #    type: null
  #    # Up to 12 codes, numbers or words, that are never ordered as numbers.
  #    special: []
  #    # For grades and bands: natural, where B2 comes before B10, or the levels in order.
  #    order: []
  #    # increasing or decreasing: how the PD may move as the number or level rises.
  #    monotone: null
  #    # Refer where it is blank. null: if under 1% of the training rows are.
  #    required: null
  #    # The decline reason in business wording: one text, or the keys below.
  #    reason: null
  #    #  # For a known category, or for numbers on the riskier side. One text means this.
  #    #  text: null
  #    #  # For a number or level that is too high.
  #    #  high: null
  #    #  # For a number or level that is too low.
  #    #  low: null
  #    #  # For a blank.
  #    #  missing: null

# Which rows are held out.
split:
  # The stratified test share. 0 leaves the rules not validated.
  test: 0.3
  # Rows from this date on form the out-of-time sample.
  out_of_time_from: null
  # Or a column that holds train, test and oot.
  column: null
  # Seeds every random choice.
  seed: 42

# How the tree grows.
tree:
  # cart, guided, id3, c45 or oblique.
  algorithm: "cart"
  # entropy (auto) or gini; for amounts squared_error (auto) or absolute_error.
  criterion: "auto"
  # null: no limit.
  max_depth: 6
  # Met by weakest-link pruning. null: no limit.
  max_leaves: 16
  # Rows, or a share below 1. null or auto: 1% and at least 30 rows (5% under 600 rows).
  min_samples_leaf: null
  # The fewest rows that a node needs to be split.
  min_samples_split: 2
  # scikit-learn's min_impurity_decrease; for id3 and c45, the node's own gain in bits.
  min_gain: 0
  # Columns drawn at each node: a count, a share below 1, sqrt or log2. null: all.
  max_features: null
  # balanced steers the splits, never a reported rate or PD.
  class_weight: null
  # Bins per number column. null: every distinct value is a candidate, as in textbook CART.
  max_bins: 255
  # Chi-square charged per category beyond two. 0: textbook CART.
  category_penalty: 1
  # Chi-square that any model may give up for a rounder cut. 0: none. null: 3.84, or 0 with max_bins null.
  cut_margin: null

# How it is cut back.
prune:
  # cost_complexity, reduced_error, pessimistic or none.
  method: "cost_complexity"
  # null: chosen by cross-validation. A number: scikit-learn's ccp_alpha.
  alpha: null
  # Folds, drawn inside the training rows.
  folds: 5
  # auc (auto), brier, log_loss (auto for classes) or accuracy; amounts use their criterion.
  metric: "auto"
  # best, or one_se: the smallest tree within one standard error of the best.
  rule: "best"
  # For pessimistic: lower values prune more.
  confidence: 0.25
  # Stop a branch at its first split that does not help the validation fold.
  early_stopping: false

# The analyst's changes to the tree.
overrides: []
#  -
#    # A node as the Tree sheet names it: root, 1, 1.2 and so on.
#    node: null
#    # Force the node to split on this column.
#    split: null
#    # The forced cut, or a list of them. A value on a cut takes the branch below it.
#    at: []
#    # The categories that take the first branch of a forced split.
#    categories: []
#    # first or last: the branch of blanks. null: the one with the nearest rate.
#    blanks: null
#    # Columns that may not be used at or below the node.
#    ban: []
#    # Merge all leaves below the node into one.
#    merge: false
#    # A rule_id or rule_key, in place of node, for decision.
#    rule: null
#    # Set that rule's decision.
#    decision: null
#    # The analyst's reason, for the report.
#    why: null

# The whole tree, node by node, as the studio writes it. It takes the place of the fitted one.
hand_tree: []
#  -
#    # root, 1, 1.2 and so on.
#    node: ...
#    # The column that it splits on. null: it is a leaf.
#    split: null
#    # The cuts. The lowest range is branch 1, and a value on a cut is in the range below.
#    at: []
#    # In place of at: the one branch of all numbers or levels.
#    values: null
#    # The categories of branch 1, of branch 2 and so on.
#    groups: []
#    # The branch of blanks.
#    blanks: null
#    # The branch of each special code, as in {-9: 2}.
#    codes: {}
#    # The branch of whatever is not named. null: the riskiest.
#    others: null
#    # For the rules at or below the node. A lower node's comes first.
#    decision: null
#    # The analyst's reason, for the report.
#    why: null

# How a PD becomes a score.
scaling:
  # The score at the base odds.
  base: 600
  # The base odds, good to bad.
  odds: 50
  # The points that double the odds.
  pdo: 20

# Shift the PDs of every model. null: they stay as fitted.
calibration: null
#  # The long-run default rate, to which the PDs of the training rows are to average.
#  default_rate: ...
#  # true where the table holds only a sample of the good loans, and default_rate is that of all loans.
#  sampled: false

# A master scale: each grade with its highest PD, as in {A: 0.01, B: 0.04, C: 1}.
grades: {}

# The points scorecard.
scorecard:
  # Fit a points scorecard beside the tree.
  enabled: true
  # woe: a regression on merged bins. guided: cuts and points from the search that finds the flags.
  method: "woe"
  # Ranges or category groups per column.
  max_bins: 10
  # The smallest share of training rows in a range.
  min_bin_share: 0.02
  # Columns with a lower information value are dropped.
  min_iv: 0.005
  # Of two columns whose WoE correlates more, the weaker is dropped.
  max_correlation: 0.85
  # The most columns on the card.
  max_columns: 20
  # Columns that stay on the card, however weak they are.
  keep: []
  # Inputs that the card may not use. The other models still can.
  exclude: []
  # Bins by hand, per column: cuts such as [20, 35], groups such as [[Rent, Other], [Own]], or these keys.
  bins: {}
  #  NAME:
  #    # Numbers, or the levels of an ordered column. null: the fit chooses.
  #    cuts: null
  #    # Lists of categories, in which null is a blank. Those that are not named form one more group.
  #    groups: null
  #    # The bin that blanks join: first, last, or a value in it. null: their own.
  #    blanks: null
  #    # The same for each special code, as in {-9: first}.
  #    codes: {}

# A base score, and flags that cost points.
flags:
  # Fit flags beside the tree: short rules that overlap, each of which costs points.
  enabled: true
  # The most flags. Fewer are taken if more do not help.
  max_rules: 16
  # The most conditions in one flag.
  max_conditions: 2

# Approve, refer or decline. null: no decisions.
decisions: null
#  # Decline where the PD is higher.
#  decline_above: null
#  # Refer where the PD is higher, unless declined.
#  refer_above: null
#  # Decline where the score is lower.
#  decline_below_score: null
#  # Refer where the score is lower, unless declined.
#  refer_below_score: null
#  # Approve the safest rules until at least this share passes.
#  target_approval_rate: null
#  # Approve the most rules whose mean PD stays within this rate.
#  target_bad_rate: null
#  # Approve the rules whose expected profit is positive.
#  profit: null
#  #  # What a good loan earns, as a share of its exposure.
#  #  margin: ...
#  #  # What a bad loan loses, as a share of it.
#  #  loss_given_default: ...
#  #  # One amount for every loan, where data.exposure is not given.
#  #  exposure: null

# The rules in force today, in order.
policy: []
#  -
#    # The rule's name.
#    name: ...
#    # One SQL condition over the table.
#    when: ...
#    # decline, refer or approve. The first rule that hits decides.
#    action: "decline"
#    # What an applicant is told, in a strategy. null: the rule's name.
#    reason: null
#    # false leaves the rule out of the audit and the strategy.
#    enabled: true
#    # The analyst's reason for adding or switching it, for the report.
#    why: null

# The model in use today. null: there is none.
incumbent: null
#  # Its score, grade or PD. No model uses it, unless features.include names it.
#  column: ...
#  # riskier or safer: what a higher number or a later grade means. Not needed for a PD, or grades from A.
#  higher: null
#  # score, grade or pd. null: words and whole numbers up to 30 are grades, and shares are PDs.
#  kind: null
#  # The riskiest score, grade or PD that is approved today.
#  cutoff: null

# Find short rules that decline. null: none are sought.
knockouts: null
#  # false is the same as no knockouts section.
#  enabled: true
#  # The most knock-outs.
#  max_rules: 8
#  # The most conditions in one knock-out.
#  max_conditions: 2
#  # The largest share of all training rows that they may decline, on top of the steps before.
#  max_decline: 0.05
#  # The knock-outs in full, as the studio writes them. null: they are sought.
#  rules: null
#  #  # Conditions on different columns, which must all hold.
#  #  when:
#  #    # An input.
#  #    column: ...
#  #    # Takes the numbers above this.
#  #    above: null
#  #    # Takes the numbers up to and with this.
#  #    up_to: null
#  #    # Takes these categories, levels or special codes.
#  #    values: []
#  #    # Takes the blanks.
#  #    blanks: false
#  #    # Takes rare and new categories; of a number column without a bound, all numbers.
#  #    others: false
#  #  # false leaves the rule out.
#  #  enabled: true
#  #  # The analyst's reason, for the report.
#  #  why: null

# The steps to deploy, in order: policy, knockouts, and last tree, scorecard or flags. Left out: the tree alone or, with knockouts, the policy and those.
strategy: []

# The analyst's reasons for other settings, for the report, as in {decisions: The budget for the year}.
why: {}

# Stronger, unreadable models that price the tree's simplicity.
challengers:
  # Set the tree beside a forest and a boosted ensemble.
  enabled: true
  # Larger training samples are sampled down to about this.
  max_rows: 100000
  # Write forest.json and boosting.json, which `score` accepts.
  save: false
  # The random forest.
  forest:
    # 0 leaves the forest out.
    trees: 100
    # The depth of each tree.
    max_depth: 14
    # null: 0.05% of the rows, and at least 3.
    min_samples_leaf: null
    # As tree.max_features.
    max_features: "sqrt"
  # Gradient boosting.
  boosting:
    # The most trees. 0 leaves boosting out.
    rounds: 500
    # The shrinkage of each tree.
    learning_rate: 0.1
    # The depth of each tree.
    max_depth: 6
    # Rows in a leaf.
    min_samples_leaf: 20
    # As tree.max_features.
    max_features: 0.3
    # Stop after this many rounds without a gain on the validation fold.
    patience: 20

# The SQL.
export:
  # The SQL dialects written to sql/.
  dialects: ["duckdb"]
  # The table that the SQL reads; a dot separates a schema.
  table: "applications"
  # Put before the name of each output.
  prefix: ""
  # Production names that differ from the extract's: {extract: production}.
  columns: {}
  # Lower-case the table and column names in SQL.
  lowercase: false

# The workbook and the page.
report:
  # en or zh.
  language: "en"
  # Who answers for the rules.
  owner: null
  # What the rules are for.
  purpose: null
  # Where they must not be used.
  limitations: []
  # Refits for the stability tables.
  bootstraps: 30
  # When a check becomes a finding.
  thresholds:
    # Training minus test AUC that counts as overfitting.
    overfit_gap: 0.05
    # An AUC below this counts as underfitting.
    weak_auc: 0.6
    # So does trailing a challenger by more than this.
    challenger_gap: 0.05
    # An AUC of the tree that suggests a leak.
    leak_auc: 0.95
    # An AUC of one column that suggests a leak.
    leak_column_auc: 0.9
    # The same for amounts, as R squared.
    leak_r2: 0.9
    # Leaves with fewer training defaults are flagged.
    thin_defaults: 10
    # The level of the statistical tests.
    significance: 0.05
    # Rank correlation from which two columns are flagged.
    correlation: 0.8
    # The blank rate from which an input is flagged.
    missing_rate: 0.3
    # The adjusted Herfindahl index above which rules are flagged.
    concentration: 0.25
    # PSI to review.
    psi_review: 0.1
    # PSI to act on.
    psi_act: 0.25
    # The adverse impact ratio under which to review.
    impact_review: 0.9
    # The adverse impact ratio under which to act.
    impact_act: 0.8
    # The standardised gap in mean PD to review.
    mean_difference: 0.3
    # Cramer's V with a protected column from which an input is a proxy.
    proxy: 0.3
    # Smaller groups are not assessed.
    min_group: 30
