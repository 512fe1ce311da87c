-- A stream join on topics, tried on files. From the repository's root:
--
--   go run ./cmd/streamsql run examples/payments/unpaid.sql --local examples/payments/topics
--   go run ./cmd/streamsql test examples/payments

CREATE STREAM orders (id BIGINT, amount DECIMAL(12,2), ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '5' SECOND)
  WITH (topic = 'orders');
CREATE STREAM payments (order_id BIGINT, method STRING, ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '5' SECOND)
  WITH (topic = 'payments');

-- The large orders that were not paid within ten minutes.
SELECT o.id, o.amount
FROM orders o
LEFT JOIN payments p ON p.order_id = o.id AND p.ts BETWEEN o.ts AND o.ts + INTERVAL '10' MINUTE
WHERE p.order_id IS NULL AND o.amount > '${MIN:-100}';
