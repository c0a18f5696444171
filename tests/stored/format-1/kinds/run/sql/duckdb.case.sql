-- riskrules model sha256 1b98722eba90c0699dfadd834bc287067718057826120e6331560a23e1a12a26
-- For DuckDB. The contract (--form contract) says what each input must hold.
CASE
  WHEN ("debt" IS NULL OR "debt" > 0.4395e0)
   AND ("product" IS NULL OR "product" NOT IN (1, 2))
   AND ("guarantor" IS NULL OR "guarantor" <> TRUE)
    THEN 1
  WHEN "debt" IS NOT NULL AND NOT isnan("debt") AND "debt" > 0.6325e0
   AND "product" IS NOT NULL AND "product" IN (1, 2)
   AND ("income" IS NULL OR isnan("income") OR "income" <= 55500)
   AND ("home" IS NULL OR "home" NOT IN ('Own', 'Propriété'))
    THEN 2
  WHEN ("debt" IS NULL OR "debt" > 0.4395e0)
   AND ("product" IS NULL OR "product" NOT IN (1, 2))
   AND "guarantor" IS NOT NULL AND "guarantor" = TRUE
    THEN 3
  WHEN ("debt" IS NULL OR isnan("debt") OR ("debt" > 0.4395e0 AND "debt" <= 0.6325e0))
   AND "product" IS NOT NULL AND "product" IN (1, 2)
   AND ("income" IS NULL OR isnan("income") OR "income" <= 55500)
   AND ("home" IS NULL OR "home" NOT IN ('Own', 'Propriété'))
   AND ("guarantor" IS NULL OR "guarantor" <> TRUE)
    THEN 4
  WHEN "debt" IS NOT NULL AND "debt" <= 0.4395e0
   AND ("guarantor" IS NULL OR "guarantor" <> TRUE)
   AND ("income" IS NULL OR isnan("income") OR "income" <= 32000)
    THEN 5
  WHEN ("debt" IS NULL OR isnan("debt") OR ("debt" > 0.4395e0 AND "debt" <= 0.6325e0))
   AND "product" IS NOT NULL AND "product" IN (1, 2)
   AND ("income" IS NULL OR isnan("income") OR "income" <= 55500)
   AND ("home" IS NULL OR "home" NOT IN ('Own', 'Propriété'))
   AND "guarantor" IS NOT NULL AND "guarantor" = TRUE
    THEN 6
  WHEN ("debt" IS NULL OR "debt" > 0.4395e0)
   AND "product" IS NOT NULL AND "product" IN (1, 2)
   AND ("income" IS NULL OR isnan("income") OR "income" <= 55500)
   AND "home" IS NOT NULL AND "home" IN ('Own', 'Propriété')
    THEN 7
  WHEN "debt" IS NOT NULL AND "debt" <= 0.4395e0
   AND ("guarantor" IS NULL OR "guarantor" <> TRUE)
   AND "income" IS NOT NULL AND NOT isnan("income") AND "income" > 32000
    THEN 8
  WHEN ("debt" IS NULL OR "debt" > 0.4395e0)
   AND "product" IS NOT NULL AND "product" IN (1, 2)
   AND "income" IS NOT NULL AND NOT isnan("income") AND "income" > 55500
    THEN 9
  WHEN "debt" IS NOT NULL AND "debt" <= 0.4395e0
   AND "guarantor" IS NOT NULL AND "guarantor" = TRUE
    THEN 10
END
