-- riskrules model sha256 1b98722eba90c0699dfadd834bc287067718057826120e6331560a23e1a12a26
-- For DuckDB. The contract (--form contract) says what each input must hold.
-- Self-test: 132 synthetic rows on and beside every boundary. It reads no table and writes nothing.
-- No rows returned: the SQL is right. Otherwise each row is a result that came too often or too seldom.
-- To test deployed SQL, paste it between the two marks below, without the table's schema.
WITH riskrules_probes (c1, c2, c3, c4, c5, c6, c7, c8, c9, c10, c11, c12, c13, c14) AS (
  VALUES
    (1, 0.4395000001e0, 12000, 'unknown', 3, FALSE, 1, 0.45987e0, 492, 'decline', 'product', 'guarantor', 'debt', NULL),
    (2, 0.4395e0, 12000, 'unknown', 3, FALSE, 5, 0.185217e0, 530, 'refer', 'income', 'guarantor', NULL, NULL),
    (3, 0.4394999999e0, 12000, 'unknown', 3, FALSE, 5, 0.185217e0, 530, 'refer', 'income', 'guarantor', NULL, NULL),
    (4, NULL, 12000, 'unknown', 3, FALSE, 1, 0.45987e0, 492, 'decline', 'product', 'guarantor', 'debt', NULL),
    (5, 0.4395000001e0, 12000, 'unknown', 1, FALSE, 4, 0.276097e0, 515, 'refer', 'home', 'guarantor', 'debt', 'income'),
    (6, 0.4395000001e0, 12000, 'unknown', 2, FALSE, 4, 0.276097e0, 515, 'refer', 'home', 'guarantor', 'debt', 'income'),
    (7, 0.4395000001e0, 12000, 'unknown', 4, FALSE, 1, 0.45987e0, 492, 'decline', 'product', 'guarantor', 'debt', NULL),
    (8, 0.4395000001e0, 12000, 'unknown', NULL, FALSE, 1, 0.45987e0, 492, 'decline', 'product', 'guarantor', 'debt', NULL),
    (9, 0.4395000001e0, 12000, 'unknown', 3, TRUE, 3, 0.297766e0, 512, 'refer', 'product', 'debt', NULL, NULL),
    (10, 0.4395000001e0, 12000, 'unknown', 3, NULL, 1, 0.45987e0, 492, 'decline', 'product', 'guarantor', 'debt', NULL),
    (11, 0.6325000001e0, 55500, 'unknown', 1, FALSE, 2, 0.402987e0, 498, 'decline', 'debt', 'home', 'income', NULL),
    (12, 0.6325e0, 55500, 'unknown', 1, FALSE, 4, 0.276097e0, 515, 'refer', 'home', 'guarantor', 'debt', 'income'),
    (13, 0.6324999999e0, 55500, 'unknown', 1, FALSE, 4, 0.276097e0, 515, 'refer', 'home', 'guarantor', 'debt', 'income'),
    (14, NULL, 55500, 'unknown', 1, FALSE, 4, 0.276097e0, 515, 'refer', 'home', 'guarantor', 'debt', 'income'),
    (15, 0.6325000001e0, 55500, 'unknown', 2, FALSE, 2, 0.402987e0, 498, 'decline', 'debt', 'home', 'income', NULL),
    (16, 0.6325000001e0, 55500, 'unknown', 3, FALSE, 1, 0.45987e0, 492, 'decline', 'product', 'guarantor', 'debt', NULL),
    (17, 0.6325000001e0, 55500, 'unknown', 4, FALSE, 1, 0.45987e0, 492, 'decline', 'product', 'guarantor', 'debt', NULL),
    (18, 0.6325000001e0, 55500, 'unknown', NULL, FALSE, 1, 0.45987e0, 492, 'decline', 'product', 'guarantor', 'debt', NULL),
    (19, 0.6325000001e0, 55501, 'unknown', 1, FALSE, 9, 0.061997e0, 566, 'approve', NULL, NULL, NULL, NULL),
    (20, 0.6325000001e0, 55499, 'unknown', 1, FALSE, 2, 0.402987e0, 498, 'decline', 'debt', 'home', 'income', NULL),
    (21, 0.6325000001e0, NULL, 'unknown', 1, FALSE, 2, 0.402987e0, 498, 'decline', 'debt', 'home', 'income', NULL),
    (22, 0.6325000001e0, 55500, 'Own', 1, FALSE, 7, 0.124534e0, 543, 'approve', NULL, NULL, NULL, NULL),
    (23, 0.6325000001e0, 55500, 'Propriété', 1, FALSE, 7, 0.124534e0, 543, 'approve', NULL, NULL, NULL, NULL),
    (24, 0.6325000001e0, 55500, 'RENT', 1, FALSE, 2, 0.402987e0, 498, 'decline', 'debt', 'home', 'income', NULL),
    (25, 0.6325000001e0, 55500, 'Rent', 1, FALSE, 2, 0.402987e0, 498, 'decline', 'debt', 'home', 'income', NULL),
    (26, 0.6325000001e0, 55500, '(unlisted)', 1, FALSE, 2, 0.402987e0, 498, 'decline', 'debt', 'home', 'income', NULL),
    (27, 0.6325000001e0, 55500, 'rent', 1, FALSE, 2, 0.402987e0, 498, 'decline', 'debt', 'home', 'income', NULL),
    (28, 0.6325000001e0, 55500, 'RENT ', 1, FALSE, 2, 0.402987e0, 498, 'decline', 'debt', 'home', 'income', NULL),
    (29, 0.6325000001e0, 55500, 'rENT', 1, FALSE, 2, 0.402987e0, 498, 'decline', 'debt', 'home', 'income', NULL),
    (30, 0.6325000001e0, 55500, 'Rent ', 1, FALSE, 2, 0.402987e0, 498, 'decline', 'debt', 'home', 'income', NULL),
    (31, 0.6325000001e0, 55500, NULL, 1, FALSE, 2, 0.402987e0, 498, 'decline', 'debt', 'home', 'income', NULL),
    (32, 0.4395e0, 12000, 'unknown', 3, TRUE, 10, 0.042754e0, 577, 'approve', NULL, NULL, NULL, NULL),
    (33, 0.4394999999e0, 12000, 'unknown', 3, TRUE, 10, 0.042754e0, 577, 'approve', NULL, NULL, NULL, NULL),
    (34, NULL, 12000, 'unknown', 3, TRUE, 3, 0.297766e0, 512, 'refer', 'product', 'debt', NULL, NULL),
    (35, 0.4395000001e0, 12000, 'unknown', 1, TRUE, 6, 0.176799e0, 532, 'refer', 'home', 'debt', 'income', NULL),
    (36, 0.4395000001e0, 12000, 'unknown', 2, TRUE, 6, 0.176799e0, 532, 'refer', 'home', 'debt', 'income', NULL),
    (37, 0.4395000001e0, 12000, 'unknown', 4, TRUE, 3, 0.297766e0, 512, 'refer', 'product', 'debt', NULL, NULL),
    (38, 0.4395000001e0, 12000, 'unknown', NULL, TRUE, 3, 0.297766e0, 512, 'refer', 'product', 'debt', NULL, NULL),
    (39, 0.4395e0, 55500, 'unknown', 1, FALSE, 8, 0.093219e0, 553, 'approve', NULL, NULL, NULL, NULL),
    (40, 0.4395000001e0, 55500, 'unknown', 1, FALSE, 4, 0.276097e0, 515, 'refer', 'home', 'guarantor', 'debt', 'income'),
    (41, 0.4394999999e0, 55500, 'unknown', 1, FALSE, 8, 0.093219e0, 553, 'approve', NULL, NULL, NULL, NULL),
    (42, 0.6325e0, 55500, 'unknown', 2, FALSE, 4, 0.276097e0, 515, 'refer', 'home', 'guarantor', 'debt', 'income'),
    (43, 0.6325e0, 55500, 'unknown', 3, FALSE, 1, 0.45987e0, 492, 'decline', 'product', 'guarantor', 'debt', NULL),
    (44, 0.6325e0, 55500, 'unknown', 4, FALSE, 1, 0.45987e0, 492, 'decline', 'product', 'guarantor', 'debt', NULL),
    (45, 0.6325e0, 55500, 'unknown', NULL, FALSE, 1, 0.45987e0, 492, 'decline', 'product', 'guarantor', 'debt', NULL),
    (46, 0.6325e0, 55501, 'unknown', 1, FALSE, 9, 0.061997e0, 566, 'approve', NULL, NULL, NULL, NULL),
    (47, 0.6325e0, 55499, 'unknown', 1, FALSE, 4, 0.276097e0, 515, 'refer', 'home', 'guarantor', 'debt', 'income'),
    (48, 0.6325e0, NULL, 'unknown', 1, FALSE, 4, 0.276097e0, 515, 'refer', 'home', 'guarantor', 'debt', 'income'),
    (49, 0.6325e0, 55500, 'Own', 1, FALSE, 7, 0.124534e0, 543, 'approve', NULL, NULL, NULL, NULL),
    (50, 0.6325e0, 55500, 'Propriété', 1, FALSE, 7, 0.124534e0, 543, 'approve', NULL, NULL, NULL, NULL),
    (51, 0.6325e0, 55500, 'RENT', 1, FALSE, 4, 0.276097e0, 515, 'refer', 'home', 'guarantor', 'debt', 'income'),
    (52, 0.6325e0, 55500, 'Rent', 1, FALSE, 4, 0.276097e0, 515, 'refer', 'home', 'guarantor', 'debt', 'income'),
    (53, 0.6325e0, 55500, '(unlisted)', 1, FALSE, 4, 0.276097e0, 515, 'refer', 'home', 'guarantor', 'debt', 'income'),
    (54, 0.6325e0, 55500, 'rent', 1, FALSE, 4, 0.276097e0, 515, 'refer', 'home', 'guarantor', 'debt', 'income'),
    (55, 0.6325e0, 55500, 'RENT ', 1, FALSE, 4, 0.276097e0, 515, 'refer', 'home', 'guarantor', 'debt', 'income'),
    (56, 0.6325e0, 55500, 'rENT', 1, FALSE, 4, 0.276097e0, 515, 'refer', 'home', 'guarantor', 'debt', 'income'),
    (57, 0.6325e0, 55500, 'Rent ', 1, FALSE, 4, 0.276097e0, 515, 'refer', 'home', 'guarantor', 'debt', 'income'),
    (58, 0.6325e0, 55500, NULL, 1, FALSE, 4, 0.276097e0, 515, 'refer', 'home', 'guarantor', 'debt', 'income'),
    (59, 0.6325e0, 55500, 'unknown', 1, TRUE, 6, 0.176799e0, 532, 'refer', 'home', 'debt', 'income', NULL),
    (60, 0.6325e0, 55500, 'unknown', 1, NULL, 4, 0.276097e0, 515, 'refer', 'home', 'guarantor', 'debt', 'income'),
    (61, 0.4395e0, 32000, 'unknown', 1, FALSE, 5, 0.185217e0, 530, 'refer', 'income', 'guarantor', NULL, NULL),
    (62, 0.4395000001e0, 32000, 'unknown', 1, FALSE, 4, 0.276097e0, 515, 'refer', 'home', 'guarantor', 'debt', 'income'),
    (63, 0.4394999999e0, 32000, 'unknown', 1, FALSE, 5, 0.185217e0, 530, 'refer', 'income', 'guarantor', NULL, NULL),
    (64, NULL, 32000, 'unknown', 1, FALSE, 4, 0.276097e0, 515, 'refer', 'home', 'guarantor', 'debt', 'income'),
    (65, 0.4395e0, 32000, 'unknown', 1, TRUE, 10, 0.042754e0, 577, 'approve', NULL, NULL, NULL, NULL),
    (66, 0.4395e0, 32000, 'unknown', 1, NULL, 5, 0.185217e0, 530, 'refer', 'income', 'guarantor', NULL, NULL),
    (67, 0.4395e0, 32001, 'unknown', 1, FALSE, 8, 0.093219e0, 553, 'approve', NULL, NULL, NULL, NULL),
    (68, 0.4395e0, 31999, 'unknown', 1, FALSE, 5, 0.185217e0, 530, 'refer', 'income', 'guarantor', NULL, NULL),
    (69, 0.4395e0, NULL, 'unknown', 1, FALSE, 5, 0.185217e0, 530, 'refer', 'income', 'guarantor', NULL, NULL),
    (70, 0.6325000001e0, 55500, 'unknown', 1, TRUE, 2, 0.402987e0, 498, 'decline', 'debt', 'home', 'income', NULL),
    (71, 0.6324999999e0, 55500, 'unknown', 1, TRUE, 6, 0.176799e0, 532, 'refer', 'home', 'debt', 'income', NULL),
    (72, 0.4395e0, 55500, 'unknown', 1, TRUE, 10, 0.042754e0, 577, 'approve', NULL, NULL, NULL, NULL),
    (73, 0.4395000001e0, 55500, 'unknown', 1, TRUE, 6, 0.176799e0, 532, 'refer', 'home', 'debt', 'income', NULL),
    (74, 0.4394999999e0, 55500, 'unknown', 1, TRUE, 10, 0.042754e0, 577, 'approve', NULL, NULL, NULL, NULL),
    (75, NULL, 55500, 'unknown', 1, TRUE, 6, 0.176799e0, 532, 'refer', 'home', 'debt', 'income', NULL),
    (76, 0.6325e0, 55500, 'unknown', 2, TRUE, 6, 0.176799e0, 532, 'refer', 'home', 'debt', 'income', NULL),
    (77, 0.6325e0, 55500, 'unknown', 3, TRUE, 3, 0.297766e0, 512, 'refer', 'product', 'debt', NULL, NULL),
    (78, 0.6325e0, 55500, 'unknown', 4, TRUE, 3, 0.297766e0, 512, 'refer', 'product', 'debt', NULL, NULL),
    (79, 0.6325e0, 55500, 'unknown', NULL, TRUE, 3, 0.297766e0, 512, 'refer', 'product', 'debt', NULL, NULL),
    (80, 0.6325e0, 55501, 'unknown', 1, TRUE, 9, 0.061997e0, 566, 'approve', NULL, NULL, NULL, NULL),
    (81, 0.6325e0, 55499, 'unknown', 1, TRUE, 6, 0.176799e0, 532, 'refer', 'home', 'debt', 'income', NULL),
    (82, 0.6325e0, NULL, 'unknown', 1, TRUE, 6, 0.176799e0, 532, 'refer', 'home', 'debt', 'income', NULL),
    (83, 0.6325e0, 55500, 'Own', 1, TRUE, 7, 0.124534e0, 543, 'approve', NULL, NULL, NULL, NULL),
    (84, 0.6325e0, 55500, 'Propriété', 1, TRUE, 7, 0.124534e0, 543, 'approve', NULL, NULL, NULL, NULL),
    (85, 0.6325e0, 55500, 'RENT', 1, TRUE, 6, 0.176799e0, 532, 'refer', 'home', 'debt', 'income', NULL),
    (86, 0.6325e0, 55500, 'Rent', 1, TRUE, 6, 0.176799e0, 532, 'refer', 'home', 'debt', 'income', NULL),
    (87, 0.6325e0, 55500, '(unlisted)', 1, TRUE, 6, 0.176799e0, 532, 'refer', 'home', 'debt', 'income', NULL),
    (88, 0.6325e0, 55500, 'rent', 1, TRUE, 6, 0.176799e0, 532, 'refer', 'home', 'debt', 'income', NULL),
    (89, 0.6325e0, 55500, 'RENT ', 1, TRUE, 6, 0.176799e0, 532, 'refer', 'home', 'debt', 'income', NULL),
    (90, 0.6325e0, 55500, 'rENT', 1, TRUE, 6, 0.176799e0, 532, 'refer', 'home', 'debt', 'income', NULL),
    (91, 0.6325e0, 55500, 'Rent ', 1, TRUE, 6, 0.176799e0, 532, 'refer', 'home', 'debt', 'income', NULL),
    (92, 0.6325e0, 55500, NULL, 1, TRUE, 6, 0.176799e0, 532, 'refer', 'home', 'debt', 'income', NULL),
    (93, 0.4395000001e0, 55500, 'Own', 1, FALSE, 7, 0.124534e0, 543, 'approve', NULL, NULL, NULL, NULL),
    (94, 0.4395e0, 55500, 'Own', 1, FALSE, 8, 0.093219e0, 553, 'approve', NULL, NULL, NULL, NULL),
    (95, 0.4394999999e0, 55500, 'Own', 1, FALSE, 8, 0.093219e0, 553, 'approve', NULL, NULL, NULL, NULL),
    (96, NULL, 55500, 'Own', 1, FALSE, 7, 0.124534e0, 543, 'approve', NULL, NULL, NULL, NULL),
    (97, 0.4395000001e0, 55500, 'Own', 2, FALSE, 7, 0.124534e0, 543, 'approve', NULL, NULL, NULL, NULL),
    (98, 0.4395000001e0, 55500, 'Own', 3, FALSE, 1, 0.45987e0, 492, 'decline', 'product', 'guarantor', 'debt', NULL),
    (99, 0.4395000001e0, 55500, 'Own', 4, FALSE, 1, 0.45987e0, 492, 'decline', 'product', 'guarantor', 'debt', NULL),
    (100, 0.4395000001e0, 55500, 'Own', NULL, FALSE, 1, 0.45987e0, 492, 'decline', 'product', 'guarantor', 'debt', NULL),
    (101, 0.4395000001e0, 55501, 'Own', 1, FALSE, 9, 0.061997e0, 566, 'approve', NULL, NULL, NULL, NULL),
    (102, 0.4395000001e0, 55499, 'Own', 1, FALSE, 7, 0.124534e0, 543, 'approve', NULL, NULL, NULL, NULL),
    (103, 0.4395000001e0, NULL, 'Own', 1, FALSE, 7, 0.124534e0, 543, 'approve', NULL, NULL, NULL, NULL),
    (104, 0.4395000001e0, 55500, 'Propriété', 1, FALSE, 7, 0.124534e0, 543, 'approve', NULL, NULL, NULL, NULL),
    (105, 0.4395000001e0, 55500, 'RENT', 1, FALSE, 4, 0.276097e0, 515, 'refer', 'home', 'guarantor', 'debt', 'income'),
    (106, 0.4395000001e0, 55500, 'Rent', 1, FALSE, 4, 0.276097e0, 515, 'refer', 'home', 'guarantor', 'debt', 'income'),
    (107, 0.4395000001e0, 55500, '(unlisted)', 1, FALSE, 4, 0.276097e0, 515, 'refer', 'home', 'guarantor', 'debt', 'income'),
    (108, 0.4395000001e0, 55500, 'rent', 1, FALSE, 4, 0.276097e0, 515, 'refer', 'home', 'guarantor', 'debt', 'income'),
    (109, 0.4395000001e0, 55500, 'RENT ', 1, FALSE, 4, 0.276097e0, 515, 'refer', 'home', 'guarantor', 'debt', 'income'),
    (110, 0.4395000001e0, 55500, 'rENT', 1, FALSE, 4, 0.276097e0, 515, 'refer', 'home', 'guarantor', 'debt', 'income'),
    (111, 0.4395000001e0, 55500, 'Rent ', 1, FALSE, 4, 0.276097e0, 515, 'refer', 'home', 'guarantor', 'debt', 'income'),
    (112, 0.4395000001e0, 55500, NULL, 1, FALSE, 4, 0.276097e0, 515, 'refer', 'home', 'guarantor', 'debt', 'income'),
    (113, 0.4395000001e0, 32001, 'unknown', 1, FALSE, 4, 0.276097e0, 515, 'refer', 'home', 'guarantor', 'debt', 'income'),
    (114, 0.4394999999e0, 32001, 'unknown', 1, FALSE, 8, 0.093219e0, 553, 'approve', NULL, NULL, NULL, NULL),
    (115, NULL, 32001, 'unknown', 1, FALSE, 4, 0.276097e0, 515, 'refer', 'home', 'guarantor', 'debt', 'income'),
    (116, 0.4395e0, 32001, 'unknown', 1, TRUE, 10, 0.042754e0, 577, 'approve', NULL, NULL, NULL, NULL),
    (117, 0.4395e0, 32001, 'unknown', 1, NULL, 8, 0.093219e0, 553, 'approve', NULL, NULL, NULL, NULL),
    (118, 0.4395000001e0, 55501, 'unknown', 1, FALSE, 9, 0.061997e0, 566, 'approve', NULL, NULL, NULL, NULL),
    (119, 0.4395e0, 55501, 'unknown', 1, FALSE, 8, 0.093219e0, 553, 'approve', NULL, NULL, NULL, NULL),
    (120, 0.4394999999e0, 55501, 'unknown', 1, FALSE, 8, 0.093219e0, 553, 'approve', NULL, NULL, NULL, NULL),
    (121, NULL, 55501, 'unknown', 1, FALSE, 9, 0.061997e0, 566, 'approve', NULL, NULL, NULL, NULL),
    (122, 0.4395000001e0, 55501, 'unknown', 2, FALSE, 9, 0.061997e0, 566, 'approve', NULL, NULL, NULL, NULL),
    (123, 0.4395000001e0, 55501, 'unknown', 3, FALSE, 1, 0.45987e0, 492, 'decline', 'product', 'guarantor', 'debt', NULL),
    (124, 0.4395000001e0, 55501, 'unknown', 4, FALSE, 1, 0.45987e0, 492, 'decline', 'product', 'guarantor', 'debt', NULL),
    (125, 0.4395000001e0, 55501, 'unknown', NULL, FALSE, 1, 0.45987e0, 492, 'decline', 'product', 'guarantor', 'debt', NULL),
    (126, 0.4395000001e0, 55499, 'unknown', 1, FALSE, 4, 0.276097e0, 515, 'refer', 'home', 'guarantor', 'debt', 'income'),
    (127, 0.4395000001e0, NULL, 'unknown', 1, FALSE, 4, 0.276097e0, 515, 'refer', 'home', 'guarantor', 'debt', 'income'),
    (128, 0.4395e0, 12000, 'unknown', 1, TRUE, 10, 0.042754e0, 577, 'approve', NULL, NULL, NULL, NULL),
    (129, 0.4394999999e0, 12000, 'unknown', 1, TRUE, 10, 0.042754e0, 577, 'approve', NULL, NULL, NULL, NULL),
    (130, NULL, 12000, 'unknown', 1, TRUE, 6, 0.176799e0, 532, 'refer', 'home', 'debt', 'income', NULL),
    (131, 0.4395e0, 12000, 'unknown', 1, FALSE, 5, 0.185217e0, 530, 'refer', 'income', 'guarantor', NULL, NULL),
    (132, 0.4395e0, 12000, 'unknown', 1, NULL, 5, 0.185217e0, 530, 'refer', 'income', 'guarantor', NULL, NULL)
),
"applications" AS (
  SELECT
    CAST(c1 AS BIGINT) AS "ref",
    CAST(c2 AS DOUBLE) AS "debt",
    CAST(c3 AS BIGINT) AS "income",
    CAST(c4 AS VARCHAR) AS "home",
    CAST(c5 AS BIGINT) AS "product",
    CAST(c6 AS BOOLEAN) AS "guarantor"
  FROM riskrules_probes
),
riskrules_deployed AS (
-- >>> deployed SELECT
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
-- <<< deployed SELECT
)
SELECT "ref", "rule_id", "pd", "score", "decision", "reason_1", "reason_2", "reason_3", "reason_4", SUM(is_expected) AS expected_rows, SUM(1 - is_expected) AS actual_rows
FROM (
  SELECT
    CAST(c1 AS BIGINT) AS "ref",
    CAST(c7 AS BIGINT) AS "rule_id",
    CAST(c8 AS DOUBLE) AS "pd",
    CAST(c9 AS BIGINT) AS "score",
    CAST(c10 AS VARCHAR) AS "decision",
    CAST(c11 AS VARCHAR) AS "reason_1",
    CAST(c12 AS VARCHAR) AS "reason_2",
    CAST(c13 AS VARCHAR) AS "reason_3",
    CAST(c14 AS VARCHAR) AS "reason_4",
    1 AS is_expected
  FROM riskrules_probes
  UNION ALL
  SELECT CAST(d."ref" AS BIGINT), CAST(d."rule_id" AS BIGINT), CAST(d."pd" AS DOUBLE), CAST(d."score" AS BIGINT), CAST(d."decision" AS VARCHAR), CAST(d."reason_1" AS VARCHAR), CAST(d."reason_2" AS VARCHAR), CAST(d."reason_3" AS VARCHAR), CAST(d."reason_4" AS VARCHAR), 0
  FROM riskrules_deployed d
) results
GROUP BY "ref", "rule_id", "pd", "score", "decision", "reason_1", "reason_2", "reason_3", "reason_4"
HAVING SUM(is_expected) <> SUM(1 - is_expected)
