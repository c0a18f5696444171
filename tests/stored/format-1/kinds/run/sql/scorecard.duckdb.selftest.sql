-- riskrules model sha256 d1e3861e81283b22a5cfa069cd52a4756c70dc338277ab42df834b834a6d3297
-- For DuckDB. The contract (--form contract) says what each input must hold.
-- Self-test: 40 synthetic rows on and beside every boundary. It reads no table and writes nothing.
-- No rows returned: the SQL is right. Otherwise each row is a result that came too often or too seldom.
-- To test deployed SQL, paste it between the two marks below, without the table's schema.
WITH riskrules_probes (c1, c2, c3, c4, c5, c6, c7, c8, c9, c10, c11, c12, c13, c14, c15, c16, c17, c18, c19, c20) AS (
  VALUES
    (1, 0.0885e0, 12000, 0, 'unknown', 1, FALSE, 580, 3.84615384615384220e-02, 'approve', NULL, NULL, NULL, NULL, 180, 49, 94, 79, 102, 76),
    (2, 0.08850000001e0, 12000, 0, 'unknown', 1, FALSE, 510, 3.11554753470058121e-01, 'decline', 'debt', 'income', 'guarantor', 'home', 110, 49, 94, 79, 102, 76),
    (3, 0.08849999999e0, 12000, 0, 'unknown', 1, FALSE, 580, 3.84615384615384220e-02, 'approve', NULL, NULL, NULL, NULL, 180, 49, 94, 79, 102, 76),
    (4, NULL, 12000, 0, 'unknown', 1, FALSE, 463, 6.97629522887165621e-01, 'decline', 'debt', 'income', 'guarantor', 'home', 63, 49, 94, 79, 102, 76),
    (5, 0.4385e0, 12000, 0, 'unknown', 1, FALSE, 510, 3.11554753470058121e-01, 'decline', 'debt', 'income', 'guarantor', 'home', 110, 49, 94, 79, 102, 76),
    (6, 0.4385000001e0, 12000, 0, 'unknown', 1, FALSE, 469, 6.52056482506961355e-01, 'decline', 'debt', 'income', 'guarantor', 'home', 69, 49, 94, 79, 102, 76),
    (7, 0.4384999999e0, 12000, 0, 'unknown', 1, FALSE, 510, 3.11554753470058121e-01, 'decline', 'debt', 'income', 'guarantor', 'home', 110, 49, 94, 79, 102, 76),
    (8, 0.051e0, 12000, 0, 'unknown', 1, FALSE, 580, 3.84615384615384220e-02, 'approve', NULL, NULL, NULL, NULL, 180, 49, 94, 79, 102, 76),
    (9, 0.05100000001e0, 12000, 0, 'unknown', 1, FALSE, 580, 3.84615384615384220e-02, 'approve', NULL, NULL, NULL, NULL, 180, 49, 94, 79, 102, 76),
    (10, 0.05099999999e0, 12000, 0, 'unknown', 1, FALSE, 580, 3.84615384615384220e-02, 'approve', NULL, NULL, NULL, NULL, 180, 49, 94, 79, 102, 76),
    (11, 0.051e0, 20000, 0, 'unknown', 1, FALSE, 580, 3.84615384615384220e-02, 'approve', NULL, NULL, NULL, NULL, 180, 49, 94, 79, 102, 76),
    (12, 0.051e0, 20001, 0, 'unknown', 1, FALSE, 616, 1.13565312621769846e-02, 'approve', NULL, NULL, NULL, NULL, 180, 85, 94, 79, 102, 76),
    (13, 0.051e0, 19999, 0, 'unknown', 1, FALSE, 580, 3.84615384615384220e-02, 'approve', NULL, NULL, NULL, NULL, 180, 49, 94, 79, 102, 76),
    (14, 0.051e0, NULL, 0, 'unknown', 1, FALSE, 620, 9.90099009900988897e-03, 'approve', NULL, NULL, NULL, NULL, 180, 89, 94, 79, 102, 76),
    (15, 0.051e0, 45500, 0, 'unknown', 1, FALSE, 616, 1.13565312621769846e-02, 'approve', NULL, NULL, NULL, NULL, 180, 85, 94, 79, 102, 76),
    (16, 0.051e0, 45501, 0, 'unknown', 1, FALSE, 637, 5.51723856294144329e-03, 'approve', NULL, NULL, NULL, NULL, 180, 106, 94, 79, 102, 76),
    (17, 0.051e0, 45499, 0, 'unknown', 1, FALSE, 616, 1.13565312621769846e-02, 'approve', NULL, NULL, NULL, NULL, 180, 85, 94, 79, 102, 76),
    (18, 0.051e0, 12001, 0, 'unknown', 1, FALSE, 580, 3.84615384615384220e-02, 'approve', NULL, NULL, NULL, NULL, 180, 49, 94, 79, 102, 76),
    (19, 0.051e0, 11999, 0, 'unknown', 1, FALSE, 580, 3.84615384615384220e-02, 'approve', NULL, NULL, NULL, NULL, 180, 49, 94, 79, 102, 76),
    (20, 0.051e0, 12000, 1, 'unknown', 1, FALSE, 580, 3.84615384615384220e-02, 'approve', NULL, NULL, NULL, NULL, 180, 49, 94, 79, 102, 76),
    (21, 0.051e0, 12000, 2, 'unknown', 1, FALSE, 559, 7.64864913739392860e-02, 'approve', NULL, NULL, NULL, NULL, 180, 49, 73, 79, 102, 76),
    (22, 0.051e0, 12000, 98, 'unknown', 1, FALSE, 573, 4.85093031772345779e-02, 'approve', NULL, NULL, NULL, NULL, 180, 49, 87, 79, 102, 76),
    (23, 0.051e0, 12000, NULL, 'unknown', 1, FALSE, 559, 7.64864913739392860e-02, 'approve', NULL, NULL, NULL, NULL, 180, 49, 73, 79, 102, 76),
    (24, 0.051e0, 12000, -1, 'unknown', 1, FALSE, 580, 3.84615384615384220e-02, 'approve', NULL, NULL, NULL, NULL, 180, 49, 94, 79, 102, 76),
    (25, 0.051e0, 12000, 0, 'Own', 1, FALSE, 611, 1.34763107377410853e-02, 'approve', NULL, NULL, NULL, NULL, 180, 49, 94, 110, 102, 76),
    (26, 0.051e0, 12000, 0, 'Propriété', 1, FALSE, 611, 1.34763107377410853e-02, 'approve', NULL, NULL, NULL, NULL, 180, 49, 94, 110, 102, 76),
    (27, 0.051e0, 12000, 0, 'RENT', 1, FALSE, 575, 4.54082901319097926e-02, 'approve', NULL, NULL, NULL, NULL, 180, 49, 94, 74, 102, 76),
    (28, 0.051e0, 12000, 0, 'Rent', 1, FALSE, 575, 4.54082901319097926e-02, 'approve', NULL, NULL, NULL, NULL, 180, 49, 94, 74, 102, 76),
    (29, 0.051e0, 12000, 0, '(unlisted)', 1, FALSE, 575, 4.54082901319097926e-02, 'approve', NULL, NULL, NULL, NULL, 180, 49, 94, 74, 102, 76),
    (30, 0.051e0, 12000, 0, 'rent', 1, FALSE, 575, 4.54082901319097926e-02, 'approve', NULL, NULL, NULL, NULL, 180, 49, 94, 74, 102, 76),
    (31, 0.051e0, 12000, 0, 'RENT ', 1, FALSE, 575, 4.54082901319097926e-02, 'approve', NULL, NULL, NULL, NULL, 180, 49, 94, 74, 102, 76),
    (32, 0.051e0, 12000, 0, 'rENT', 1, FALSE, 575, 4.54082901319097926e-02, 'approve', NULL, NULL, NULL, NULL, 180, 49, 94, 74, 102, 76),
    (33, 0.051e0, 12000, 0, 'Rent ', 1, FALSE, 575, 4.54082901319097926e-02, 'approve', NULL, NULL, NULL, NULL, 180, 49, 94, 74, 102, 76),
    (34, 0.051e0, 12000, 0, NULL, 1, FALSE, 580, 3.84615384615384220e-02, 'approve', NULL, NULL, NULL, NULL, 180, 49, 94, 79, 102, 76),
    (35, 0.051e0, 12000, 0, 'unknown', 2, FALSE, 580, 3.84615384615384220e-02, 'approve', NULL, NULL, NULL, NULL, 180, 49, 94, 79, 102, 76),
    (36, 0.051e0, 12000, 0, 'unknown', 3, FALSE, 543, 1.26026974907797379e-01, 'approve', NULL, NULL, NULL, NULL, 180, 49, 94, 79, 65, 76),
    (37, 0.051e0, 12000, 0, 'unknown', 4, FALSE, 543, 1.26026974907797379e-01, 'approve', NULL, NULL, NULL, NULL, 180, 49, 94, 79, 65, 76),
    (38, 0.051e0, 12000, 0, 'unknown', NULL, FALSE, 545, 1.18588167984629400e-01, 'approve', NULL, NULL, NULL, NULL, 180, 49, 94, 79, 67, 76),
    (39, 0.051e0, 12000, 0, 'unknown', 1, TRUE, 618, 1.06040828791191637e-02, 'approve', NULL, NULL, NULL, NULL, 180, 49, 94, 79, 102, 114),
    (40, 0.051e0, 12000, 0, 'unknown', 1, NULL, 580, 3.84615384615384220e-02, 'approve', NULL, NULL, NULL, NULL, 180, 49, 94, 79, 102, 76)
),
"applications" AS (
  SELECT
    CAST(c1 AS BIGINT) AS "ref",
    CAST(c2 AS DOUBLE) AS "debt",
    CAST(c3 AS BIGINT) AS "income",
    CAST(c4 AS BIGINT) AS "late",
    CAST(c5 AS VARCHAR) AS "home",
    CAST(c6 AS BIGINT) AS "product",
    CAST(c7 AS BOOLEAN) AS "guarantor"
  FROM riskrules_probes
),
riskrules_deployed AS (
-- >>> deployed SELECT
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
-- <<< deployed SELECT
)
SELECT "ref", "score", "pd", "decision", "reason_1", "reason_2", "reason_3", "reason_4", "points_debt", "points_income", "points_late", "points_home", "points_product", "points_guarantor", SUM(is_expected) AS expected_rows, SUM(1 - is_expected) AS actual_rows
FROM (
  SELECT
    CAST(c1 AS BIGINT) AS "ref",
    CAST(c8 AS BIGINT) AS "score",
    ROUND(CAST(c9 AS DOUBLE) * 100000000) AS "pd",
    CAST(c10 AS VARCHAR) AS "decision",
    CAST(c11 AS VARCHAR) AS "reason_1",
    CAST(c12 AS VARCHAR) AS "reason_2",
    CAST(c13 AS VARCHAR) AS "reason_3",
    CAST(c14 AS VARCHAR) AS "reason_4",
    CAST(c15 AS BIGINT) AS "points_debt",
    CAST(c16 AS BIGINT) AS "points_income",
    CAST(c17 AS BIGINT) AS "points_late",
    CAST(c18 AS BIGINT) AS "points_home",
    CAST(c19 AS BIGINT) AS "points_product",
    CAST(c20 AS BIGINT) AS "points_guarantor",
    1 AS is_expected
  FROM riskrules_probes
  UNION ALL
  SELECT CAST(d."ref" AS BIGINT), CAST(d."score" AS BIGINT), ROUND(CAST(d."pd" AS DOUBLE) * 100000000), CAST(d."decision" AS VARCHAR), CAST(d."reason_1" AS VARCHAR), CAST(d."reason_2" AS VARCHAR), CAST(d."reason_3" AS VARCHAR), CAST(d."reason_4" AS VARCHAR), CAST(d."points_debt" AS BIGINT), CAST(d."points_income" AS BIGINT), CAST(d."points_late" AS BIGINT), CAST(d."points_home" AS BIGINT), CAST(d."points_product" AS BIGINT), CAST(d."points_guarantor" AS BIGINT), 0
  FROM riskrules_deployed d
) results
GROUP BY "ref", "score", "pd", "decision", "reason_1", "reason_2", "reason_3", "reason_4", "points_debt", "points_income", "points_late", "points_home", "points_product", "points_guarantor"
HAVING SUM(is_expected) <> SUM(1 - is_expected)
