-- One row per dataset and hazard category, over accepted edits. As a macro it counts any named relation
-- that has a description, hazard or hazard_category column: FROM hazard_distribution('my_subset').
--   category: The hazard's category.
--   n: Hazards in it.
--   share: Their fraction of the dataset's.
CREATE MACRO hazard_distribution(relation) AS TABLE
SELECT dataset, category, count(*) AS n, count(*) / sum(count(*)) OVER (PARTITION BY dataset) AS share
FROM _labelled_rows(relation)
WHERE category IS NOT NULL
    -- Fails on a relation with none of these columns, which would otherwise count as empty.
    AND EXISTS (SELECT COLUMNS('^(description|hazard|hazard_category)$') FROM query_table(relation))
GROUP BY dataset, category
ORDER BY dataset, n DESC, category;

CREATE VIEW hazard_distribution AS FROM hazard_distribution('hazards');
