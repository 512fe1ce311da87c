CREATE TABLE members (id BIGINT PRIMARY KEY, name STRING, tier STRING) WITH (topic = 'members');
CREATE STREAM visits (visit BIGINT, member BIGINT) WITH (topic = 'visits');

-- Only rows that found the right member come out, so the count checks the lookup.
CREATE PIPELINE large_table AS
SELECT v.visit, m.name, m.tier
FROM visits v
LOOKUP ENRICH members m ON m.id = v.member
WHERE m.name = 'member ' || v.member
ROUTE TO TOPIC 'out.large_table';
