-- A single job: the join keeps ten minutes of both streams.
CREATE STREAM orders (id BIGINT, amount DECIMAL(12,2), ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '5' SECOND)
  WITH (topic = 'orders');
CREATE STREAM payments (order_id BIGINT, ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '5' SECOND)
  WITH (topic = 'payments');
CREATE SINK unpaid_orders WITH (topic = 'unpaid-orders');

CREATE PIPELINE unpaid AS
SELECT o.id, o.amount
FROM orders o
LEFT JOIN payments p ON p.order_id = o.id AND p.ts BETWEEN o.ts AND o.ts + INTERVAL '10' MINUTE
WHERE p.order_id IS NULL
ROUTE TO unpaid_orders;
