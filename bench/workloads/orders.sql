-- Fills, indexes, joins and updates two tables in memory.
CREATE TABLE customer(id INTEGER PRIMARY KEY, name TEXT, region TEXT);
CREATE TABLE purchase(id INTEGER PRIMARY KEY, customer INTEGER, item TEXT, cents INTEGER);
INSERT INTO customer
  SELECT value, printf('customer %06d', value), 'region ' || (value % 40)
  FROM generate_series(1, 30000);
INSERT INTO purchase
  SELECT value, value * 7919 % 30000 + 1, upper(printf('item-%x', value * 31 % 5003)), value % 9973
  FROM generate_series(1, 500000);
CREATE INDEX purchase_by_customer ON purchase(customer, item);
UPDATE purchase SET item = replace(lower(item), '-', ' ') WHERE id % 3 = 0;
SELECT count(*), sum(length(items)) FROM (
  SELECT group_concat(substr(item, 6) || ':' || cents) AS items
  FROM customer JOIN purchase ON purchase.customer = customer.id
  GROUP BY region, name);
