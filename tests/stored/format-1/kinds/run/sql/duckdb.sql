-- riskrules model sha256 1b98722eba90c0699dfadd834bc287067718057826120e6331560a23e1a12a26
-- For DuckDB. The contract (--form contract) says what each input must hold.
SELECT
  r."ref" AS "ref",
  r."rule_id" AS "rule_id",
  CAST(CASE r."rule_id"
    WHEN 1 THEN 0.45987
    WHEN 2 THEN 0.402987
    WHEN 3 THEN 0.297766
    WHEN 4 THEN 0.276097
    WHEN 5 THEN 0.185217
    WHEN 6 THEN 0.176799
    WHEN 7 THEN 0.124534
    WHEN 8 THEN 0.093219
    WHEN 9 THEN 0.061997
    WHEN 10 THEN 0.042754
  END AS DOUBLE) AS "pd",
  CASE r."rule_id"
    WHEN 1 THEN 492
    WHEN 2 THEN 498
    WHEN 3 THEN 512
    WHEN 4 THEN 515
    WHEN 5 THEN 530
    WHEN 6 THEN 532
    WHEN 7 THEN 543
    WHEN 8 THEN 553
    WHEN 9 THEN 566
    WHEN 10 THEN 577
  END AS "score",
  CASE r."rule_id"
    WHEN 1 THEN 'decline'
    WHEN 2 THEN 'decline'
    WHEN 3 THEN 'refer'
    WHEN 4 THEN 'refer'
    WHEN 5 THEN 'refer'
    WHEN 6 THEN 'refer'
    WHEN 7 THEN 'approve'
    WHEN 8 THEN 'approve'
    WHEN 9 THEN 'approve'
    WHEN 10 THEN 'approve'
  END AS "decision",
  CASE r."rule_id"
    WHEN 1 THEN 'product'
    WHEN 2 THEN 'debt'
    WHEN 3 THEN 'product'
    WHEN 4 THEN 'home'
    WHEN 5 THEN 'income'
    WHEN 6 THEN 'home'
  END AS "reason_1",
  CASE r."rule_id"
    WHEN 1 THEN 'guarantor'
    WHEN 2 THEN 'home'
    WHEN 3 THEN 'debt'
    WHEN 4 THEN 'guarantor'
    WHEN 5 THEN 'guarantor'
    WHEN 6 THEN 'debt'
  END AS "reason_2",
  CASE r."rule_id"
    WHEN 1 THEN 'debt'
    WHEN 2 THEN 'income'
    WHEN 4 THEN 'debt'
    WHEN 6 THEN 'income'
  END AS "reason_3",
  CASE r."rule_id"
    WHEN 4 THEN 'income'
  END AS "reason_4"
FROM (
  SELECT
    t."ref" AS "ref",
    CASE
      WHEN (t."debt" IS NULL OR t."debt" > 0.4395e0)
       AND (t."product" IS NULL OR t."product" NOT IN (1, 2))
       AND (t."guarantor" IS NULL OR t."guarantor" <> TRUE)
        THEN 1
      WHEN t."debt" IS NOT NULL AND NOT isnan(t."debt") AND t."debt" > 0.6325e0
       AND t."product" IS NOT NULL AND t."product" IN (1, 2)
       AND (t."income" IS NULL OR isnan(t."income") OR t."income" <= 55500)
       AND (t."home" IS NULL OR t."home" NOT IN ('Own', 'Propriété'))
        THEN 2
      WHEN (t."debt" IS NULL OR t."debt" > 0.4395e0)
       AND (t."product" IS NULL OR t."product" NOT IN (1, 2))
       AND t."guarantor" IS NOT NULL AND t."guarantor" = TRUE
        THEN 3
      WHEN (t."debt" IS NULL OR isnan(t."debt") OR (t."debt" > 0.4395e0 AND t."debt" <= 0.6325e0))
       AND t."product" IS NOT NULL AND t."product" IN (1, 2)
       AND (t."income" IS NULL OR isnan(t."income") OR t."income" <= 55500)
       AND (t."home" IS NULL OR t."home" NOT IN ('Own', 'Propriété'))
       AND (t."guarantor" IS NULL OR t."guarantor" <> TRUE)
        THEN 4
      WHEN t."debt" IS NOT NULL AND t."debt" <= 0.4395e0
       AND (t."guarantor" IS NULL OR t."guarantor" <> TRUE)
       AND (t."income" IS NULL OR isnan(t."income") OR t."income" <= 32000)
        THEN 5
      WHEN (t."debt" IS NULL OR isnan(t."debt") OR (t."debt" > 0.4395e0 AND t."debt" <= 0.6325e0))
       AND t."product" IS NOT NULL AND t."product" IN (1, 2)
       AND (t."income" IS NULL OR isnan(t."income") OR t."income" <= 55500)
       AND (t."home" IS NULL OR t."home" NOT IN ('Own', 'Propriété'))
       AND t."guarantor" IS NOT NULL AND t."guarantor" = TRUE
        THEN 6
      WHEN (t."debt" IS NULL OR t."debt" > 0.4395e0)
       AND t."product" IS NOT NULL AND t."product" IN (1, 2)
       AND (t."income" IS NULL OR isnan(t."income") OR t."income" <= 55500)
       AND t."home" IS NOT NULL AND t."home" IN ('Own', 'Propriété')
        THEN 7
      WHEN t."debt" IS NOT NULL AND t."debt" <= 0.4395e0
       AND (t."guarantor" IS NULL OR t."guarantor" <> TRUE)
       AND t."income" IS NOT NULL AND NOT isnan(t."income") AND t."income" > 32000
        THEN 8
      WHEN (t."debt" IS NULL OR t."debt" > 0.4395e0)
       AND t."product" IS NOT NULL AND t."product" IN (1, 2)
       AND t."income" IS NOT NULL AND NOT isnan(t."income") AND t."income" > 55500
        THEN 9
      WHEN t."debt" IS NOT NULL AND t."debt" <= 0.4395e0
       AND t."guarantor" IS NOT NULL AND t."guarantor" = TRUE
        THEN 10
    END AS "rule_id"
  FROM "applications" t
) r
