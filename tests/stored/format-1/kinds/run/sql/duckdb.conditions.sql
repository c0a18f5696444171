-- riskrules model sha256 1b98722eba90c0699dfadd834bc287067718057826120e6331560a23e1a12a26
-- For DuckDB. The contract (--form contract) says what each input must hold.
-- Every row meets exactly one of these conditions, so their order does not matter.

-- Rule 1 (r7ea5479f1)
("debt" IS NULL OR "debt" > 0.4395e0) AND ("product" IS NULL OR "product" NOT IN (1, 2)) AND ("guarantor" IS NULL OR "guarantor" <> TRUE)

-- Rule 2 (r3409cd407)
"debt" IS NOT NULL AND NOT isnan("debt") AND "debt" > 0.6325e0 AND "product" IS NOT NULL AND "product" IN (1, 2) AND ("income" IS NULL OR isnan("income") OR "income" <= 55500) AND ("home" IS NULL OR "home" NOT IN ('Own', 'Propriété'))

-- Rule 3 (rb38be0f34)
("debt" IS NULL OR "debt" > 0.4395e0) AND ("product" IS NULL OR "product" NOT IN (1, 2)) AND "guarantor" IS NOT NULL AND "guarantor" = TRUE

-- Rule 4 (re7c856f73)
("debt" IS NULL OR isnan("debt") OR ("debt" > 0.4395e0 AND "debt" <= 0.6325e0)) AND "product" IS NOT NULL AND "product" IN (1, 2) AND ("income" IS NULL OR isnan("income") OR "income" <= 55500) AND ("home" IS NULL OR "home" NOT IN ('Own', 'Propriété')) AND ("guarantor" IS NULL OR "guarantor" <> TRUE)

-- Rule 5 (r2f232b239)
"debt" IS NOT NULL AND "debt" <= 0.4395e0 AND ("guarantor" IS NULL OR "guarantor" <> TRUE) AND ("income" IS NULL OR isnan("income") OR "income" <= 32000)

-- Rule 6 (r026e5a2e8)
("debt" IS NULL OR isnan("debt") OR ("debt" > 0.4395e0 AND "debt" <= 0.6325e0)) AND "product" IS NOT NULL AND "product" IN (1, 2) AND ("income" IS NULL OR isnan("income") OR "income" <= 55500) AND ("home" IS NULL OR "home" NOT IN ('Own', 'Propriété')) AND "guarantor" IS NOT NULL AND "guarantor" = TRUE

-- Rule 7 (r87057d59e)
("debt" IS NULL OR "debt" > 0.4395e0) AND "product" IS NOT NULL AND "product" IN (1, 2) AND ("income" IS NULL OR isnan("income") OR "income" <= 55500) AND "home" IS NOT NULL AND "home" IN ('Own', 'Propriété')

-- Rule 8 (r4242118b7)
"debt" IS NOT NULL AND "debt" <= 0.4395e0 AND ("guarantor" IS NULL OR "guarantor" <> TRUE) AND "income" IS NOT NULL AND NOT isnan("income") AND "income" > 32000

-- Rule 9 (r63f76da17)
("debt" IS NULL OR "debt" > 0.4395e0) AND "product" IS NOT NULL AND "product" IN (1, 2) AND "income" IS NOT NULL AND NOT isnan("income") AND "income" > 55500

-- Rule 10 (r77776029e)
"debt" IS NOT NULL AND "debt" <= 0.4395e0 AND "guarantor" IS NOT NULL AND "guarantor" = TRUE
