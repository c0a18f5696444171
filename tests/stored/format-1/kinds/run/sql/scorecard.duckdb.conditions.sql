-- riskrules model sha256 d1e3861e81283b22a5cfa069cd52a4756c70dc338277ab42df834b834a6d3297
-- For DuckDB. The contract (--form contract) says what each input must hold.
-- Every row meets exactly one condition of each input, so their order does not matter.

-- Input 1, bin 1: 180 points
"debt" IS NOT NULL AND "debt" <= 0.0885e0

-- Input 1, bin 2: 110 points
"debt" IS NOT NULL AND "debt" > 0.0885e0 AND "debt" <= 0.4385e0

-- Input 1, bin 3: 69 points
"debt" IS NOT NULL AND NOT isnan("debt") AND "debt" > 0.4385e0

-- Input 1, bin 4: 63 points
("debt" IS NULL OR isnan("debt"))

-- Input 2, bin 1: 49 points
"income" IS NOT NULL AND "income" <= 20000

-- Input 2, bin 2: 85 points
"income" IS NOT NULL AND "income" > 20000 AND "income" <= 45500

-- Input 2, bin 3: 106 points
"income" IS NOT NULL AND NOT isnan("income") AND "income" > 45500

-- Input 2, bin 4: 89 points
("income" IS NULL OR isnan("income"))

-- Input 3, bin 1: 94 points
"late" IS NOT NULL AND "late" <= 1

-- Input 3, bin 2: 73 points
"late" IS NOT NULL AND NOT isnan("late") AND "late" > 1 AND "late" <> 98

-- Input 3, bin 3: 87 points
"late" IS NOT NULL AND "late" = 98

-- Input 3, bin 4: 73 points
("late" IS NULL OR isnan("late"))

-- Input 4, bin 1: 110 points
"home" IS NOT NULL AND "home" IN ('Own', 'Propriété')

-- Input 4, bin 2: 74 points
"home" IS NOT NULL AND "home" IN ('RENT', 'Rent')

-- Input 4, bin 3: 74 points
"home" IS NOT NULL AND "home" NOT IN ('Own', 'Propriété', 'RENT', 'Rent', 'unknown')

-- Input 4, bin 4: 79 points
("home" IS NULL OR "home" = 'unknown')

-- Input 5, bin 1: 102 points
"product" IS NOT NULL AND "product" IN (1, 2)

-- Input 5, bin 2: 65 points
"product" IS NOT NULL AND "product" = 3

-- Input 5, bin 3: 65 points
"product" IS NOT NULL AND NOT isnan("product") AND "product" NOT IN (1, 2, 3)

-- Input 5, bin 4: 67 points
("product" IS NULL OR isnan("product"))

-- Input 6, bin 1: 114 points
"guarantor" IS NOT NULL AND "guarantor" = TRUE

-- Input 6, bin 2: 76 points
"guarantor" IS NOT NULL AND "guarantor" = FALSE

-- Input 6, bin 3: 76 points
"guarantor" IS NOT NULL AND "guarantor" NOT IN (FALSE, TRUE)

-- Input 6, bin 4: 76 points
"guarantor" IS NULL
