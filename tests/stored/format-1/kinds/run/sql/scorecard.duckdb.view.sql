-- riskrules model sha256 d1e3861e81283b22a5cfa069cd52a4756c70dc338277ab42df834b834a6d3297
-- For DuckDB. The contract (--form contract) says what each input must hold.
CREATE VIEW "applications_points" AS
SELECT
  r."ref" AS "ref",
  r."score" AS "score",
  r."pd" AS "pd",
  r."decision" AS "decision",
  CASE
    WHEN r."rank_1" = 1 THEN 'debt'
    WHEN r."rank_2" = 1 THEN 'income'
    WHEN r."rank_3" = 1 THEN 'late'
    WHEN r."rank_4" = 1 THEN 'home'
    WHEN r."rank_5" = 1 THEN 'product'
    WHEN r."rank_6" = 1 THEN 'guarantor'
  END AS "reason_1",
  CASE
    WHEN r."rank_1" = 2 THEN 'debt'
    WHEN r."rank_2" = 2 THEN 'income'
    WHEN r."rank_3" = 2 THEN 'late'
    WHEN r."rank_4" = 2 THEN 'home'
    WHEN r."rank_5" = 2 THEN 'product'
    WHEN r."rank_6" = 2 THEN 'guarantor'
  END AS "reason_2",
  CASE
    WHEN r."rank_1" = 3 THEN 'debt'
    WHEN r."rank_2" = 3 THEN 'income'
    WHEN r."rank_3" = 3 THEN 'late'
    WHEN r."rank_4" = 3 THEN 'home'
    WHEN r."rank_5" = 3 THEN 'product'
    WHEN r."rank_6" = 3 THEN 'guarantor'
  END AS "reason_3",
  CASE
    WHEN r."rank_1" = 4 THEN 'debt'
    WHEN r."rank_2" = 4 THEN 'income'
    WHEN r."rank_3" = 4 THEN 'late'
    WHEN r."rank_4" = 4 THEN 'home'
    WHEN r."rank_5" = 4 THEN 'product'
    WHEN r."rank_6" = 4 THEN 'guarantor'
  END AS "reason_4",
  r."points_debt" AS "points_debt",
  r."points_income" AS "points_income",
  r."points_late" AS "points_late",
  r."points_home" AS "points_home",
  r."points_product" AS "points_product",
  r."points_guarantor" AS "points_guarantor"
FROM (
  SELECT
    r."ref" AS "ref",
    r."points_debt" AS "points_debt",
    r."points_income" AS "points_income",
    r."points_late" AS "points_late",
    r."points_home" AS "points_home",
    r."points_product" AS "points_product",
    r."points_guarantor" AS "points_guarantor",
    r."score" AS "score",
    r."shortfall_1" AS "shortfall_1",
    r."shortfall_2" AS "shortfall_2",
    r."shortfall_3" AS "shortfall_3",
    r."shortfall_4" AS "shortfall_4",
    r."shortfall_5" AS "shortfall_5",
    r."shortfall_6" AS "shortfall_6",
    1 / (1 + EXP((CAST(r."score" AS DOUBLE) - 4.87122876204505474e+02) / 2.88539008177792695e+01)) AS "pd",
    CASE
      WHEN r."score" < 512 THEN 'decline'
      WHEN r."score" < 538 THEN 'refer'
      ELSE 'approve'
    END AS "decision",
    CASE
      WHEN r."score" < 538 AND r."shortfall_1" > 0 THEN 1
          + CASE WHEN r."shortfall_2" > r."shortfall_1" THEN 1 ELSE 0 END
          + CASE WHEN r."shortfall_3" > r."shortfall_1" THEN 1 ELSE 0 END
          + CASE WHEN r."shortfall_4" > r."shortfall_1" THEN 1 ELSE 0 END
          + CASE WHEN r."shortfall_5" > r."shortfall_1" THEN 1 ELSE 0 END
          + CASE WHEN r."shortfall_6" > r."shortfall_1" THEN 1 ELSE 0 END
      ELSE 0
    END AS "rank_1",
    CASE
      WHEN r."score" < 538 AND r."shortfall_2" > 0 THEN 1
          + CASE WHEN r."shortfall_1" >= r."shortfall_2" THEN 1 ELSE 0 END
          + CASE WHEN r."shortfall_3" > r."shortfall_2" THEN 1 ELSE 0 END
          + CASE WHEN r."shortfall_4" > r."shortfall_2" THEN 1 ELSE 0 END
          + CASE WHEN r."shortfall_5" > r."shortfall_2" THEN 1 ELSE 0 END
          + CASE WHEN r."shortfall_6" > r."shortfall_2" THEN 1 ELSE 0 END
      ELSE 0
    END AS "rank_2",
    CASE
      WHEN r."score" < 538 AND r."shortfall_3" > 0 THEN 1
          + CASE WHEN r."shortfall_1" >= r."shortfall_3" THEN 1 ELSE 0 END
          + CASE WHEN r."shortfall_2" >= r."shortfall_3" THEN 1 ELSE 0 END
          + CASE WHEN r."shortfall_4" > r."shortfall_3" THEN 1 ELSE 0 END
          + CASE WHEN r."shortfall_5" > r."shortfall_3" THEN 1 ELSE 0 END
          + CASE WHEN r."shortfall_6" > r."shortfall_3" THEN 1 ELSE 0 END
      ELSE 0
    END AS "rank_3",
    CASE
      WHEN r."score" < 538 AND r."shortfall_4" > 0 THEN 1
          + CASE WHEN r."shortfall_1" >= r."shortfall_4" THEN 1 ELSE 0 END
          + CASE WHEN r."shortfall_2" >= r."shortfall_4" THEN 1 ELSE 0 END
          + CASE WHEN r."shortfall_3" >= r."shortfall_4" THEN 1 ELSE 0 END
          + CASE WHEN r."shortfall_5" > r."shortfall_4" THEN 1 ELSE 0 END
          + CASE WHEN r."shortfall_6" > r."shortfall_4" THEN 1 ELSE 0 END
      ELSE 0
    END AS "rank_4",
    CASE
      WHEN r."score" < 538 AND r."shortfall_5" > 0 THEN 1
          + CASE WHEN r."shortfall_1" >= r."shortfall_5" THEN 1 ELSE 0 END
          + CASE WHEN r."shortfall_2" >= r."shortfall_5" THEN 1 ELSE 0 END
          + CASE WHEN r."shortfall_3" >= r."shortfall_5" THEN 1 ELSE 0 END
          + CASE WHEN r."shortfall_4" >= r."shortfall_5" THEN 1 ELSE 0 END
          + CASE WHEN r."shortfall_6" > r."shortfall_5" THEN 1 ELSE 0 END
      ELSE 0
    END AS "rank_5",
    CASE
      WHEN r."score" < 538 AND r."shortfall_6" > 0 THEN 1
          + CASE WHEN r."shortfall_1" >= r."shortfall_6" THEN 1 ELSE 0 END
          + CASE WHEN r."shortfall_2" >= r."shortfall_6" THEN 1 ELSE 0 END
          + CASE WHEN r."shortfall_3" >= r."shortfall_6" THEN 1 ELSE 0 END
          + CASE WHEN r."shortfall_4" >= r."shortfall_6" THEN 1 ELSE 0 END
          + CASE WHEN r."shortfall_5" >= r."shortfall_6" THEN 1 ELSE 0 END
      ELSE 0
    END AS "rank_6"
  FROM (
    SELECT
      r."ref" AS "ref",
      r."points_debt" AS "points_debt",
      r."points_income" AS "points_income",
      r."points_late" AS "points_late",
      r."points_home" AS "points_home",
      r."points_product" AS "points_product",
      r."points_guarantor" AS "points_guarantor",
      r."points_debt"
        + r."points_income"
        + r."points_late"
        + r."points_home"
        + r."points_product"
        + r."points_guarantor" AS "score",
      180 - r."points_debt" AS "shortfall_1",
      106 - r."points_income" AS "shortfall_2",
      94 - r."points_late" AS "shortfall_3",
      110 - r."points_home" AS "shortfall_4",
      102 - r."points_product" AS "shortfall_5",
      114 - r."points_guarantor" AS "shortfall_6"
    FROM (
      SELECT
        t."ref" AS "ref",
        CASE
          WHEN t."debt" IS NOT NULL AND t."debt" <= 0.0885e0 THEN 180
          WHEN t."debt" IS NOT NULL AND t."debt" > 0.0885e0 AND t."debt" <= 0.4385e0 THEN 110
          WHEN t."debt" IS NOT NULL AND NOT isnan(t."debt") AND t."debt" > 0.4385e0 THEN 69
          WHEN (t."debt" IS NULL OR isnan(t."debt")) THEN 63
        END AS "points_debt",
        CASE
          WHEN t."income" IS NOT NULL AND t."income" <= 20000 THEN 49
          WHEN t."income" IS NOT NULL AND t."income" > 20000 AND t."income" <= 45500 THEN 85
          WHEN t."income" IS NOT NULL AND NOT isnan(t."income") AND t."income" > 45500 THEN 106
          WHEN (t."income" IS NULL OR isnan(t."income")) THEN 89
        END AS "points_income",
        CASE
          WHEN t."late" IS NOT NULL AND t."late" <= 1 THEN 94
          WHEN t."late" IS NOT NULL AND NOT isnan(t."late") AND t."late" > 1 AND t."late" <> 98 THEN 73
          WHEN t."late" IS NOT NULL AND t."late" = 98 THEN 87
          WHEN (t."late" IS NULL OR isnan(t."late")) THEN 73
        END AS "points_late",
        CASE
          WHEN t."home" IS NOT NULL AND t."home" IN ('Own', 'Propriété') THEN 110
          WHEN t."home" IS NOT NULL AND t."home" IN ('RENT', 'Rent') THEN 74
          WHEN t."home" IS NOT NULL AND t."home" NOT IN ('Own', 'Propriété', 'RENT', 'Rent', 'unknown') THEN 74
          WHEN (t."home" IS NULL OR t."home" = 'unknown') THEN 79
        END AS "points_home",
        CASE
          WHEN t."product" IS NOT NULL AND t."product" IN (1, 2) THEN 102
          WHEN t."product" IS NOT NULL AND t."product" = 3 THEN 65
          WHEN t."product" IS NOT NULL AND NOT isnan(t."product") AND t."product" NOT IN (1, 2, 3) THEN 65
          WHEN (t."product" IS NULL OR isnan(t."product")) THEN 67
        END AS "points_product",
        CASE
          WHEN t."guarantor" IS NOT NULL AND t."guarantor" = TRUE THEN 114
          WHEN t."guarantor" IS NOT NULL AND t."guarantor" = FALSE THEN 76
          WHEN t."guarantor" IS NOT NULL AND t."guarantor" NOT IN (FALSE, TRUE) THEN 76
          WHEN t."guarantor" IS NULL THEN 76
        END AS "points_guarantor"
      FROM "applications" t
    ) r
  ) r
) r
