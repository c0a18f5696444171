-- riskrules model sha256 d1e3861e81283b22a5cfa069cd52a4756c70dc338277ab42df834b834a6d3297
-- For DuckDB. The contract (--form contract) says what each input must hold.
CASE
  WHEN "debt" IS NOT NULL AND "debt" <= 0.0885e0 THEN 180
  WHEN "debt" IS NOT NULL AND "debt" > 0.0885e0 AND "debt" <= 0.4385e0 THEN 110
  WHEN "debt" IS NOT NULL AND NOT isnan("debt") AND "debt" > 0.4385e0 THEN 69
  WHEN ("debt" IS NULL OR isnan("debt")) THEN 63
END
+ CASE
  WHEN "income" IS NOT NULL AND "income" <= 20000 THEN 49
  WHEN "income" IS NOT NULL AND "income" > 20000 AND "income" <= 45500 THEN 85
  WHEN "income" IS NOT NULL AND NOT isnan("income") AND "income" > 45500 THEN 106
  WHEN ("income" IS NULL OR isnan("income")) THEN 89
END
+ CASE
  WHEN "late" IS NOT NULL AND "late" <= 1 THEN 94
  WHEN "late" IS NOT NULL AND NOT isnan("late") AND "late" > 1 AND "late" <> 98 THEN 73
  WHEN "late" IS NOT NULL AND "late" = 98 THEN 87
  WHEN ("late" IS NULL OR isnan("late")) THEN 73
END
+ CASE
  WHEN "home" IS NOT NULL AND "home" IN ('Own', 'Propriété') THEN 110
  WHEN "home" IS NOT NULL AND "home" IN ('RENT', 'Rent') THEN 74
  WHEN "home" IS NOT NULL AND "home" NOT IN ('Own', 'Propriété', 'RENT', 'Rent', 'unknown') THEN 74
  WHEN ("home" IS NULL OR "home" = 'unknown') THEN 79
END
+ CASE
  WHEN "product" IS NOT NULL AND "product" IN (1, 2) THEN 102
  WHEN "product" IS NOT NULL AND "product" = 3 THEN 65
  WHEN "product" IS NOT NULL AND NOT isnan("product") AND "product" NOT IN (1, 2, 3) THEN 65
  WHEN ("product" IS NULL OR isnan("product")) THEN 67
END
+ CASE
  WHEN "guarantor" IS NOT NULL AND "guarantor" = TRUE THEN 114
  WHEN "guarantor" IS NOT NULL AND "guarantor" = FALSE THEN 76
  WHEN "guarantor" IS NOT NULL AND "guarantor" NOT IN (FALSE, TRUE) THEN 76
  WHEN "guarantor" IS NULL THEN 76
END
