CREATE TABLE sale (id INTEGER PRIMARY KEY, customer TEXT, amount INTEGER);
WITH RECURSIVE counter(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counter WHERE n < 60000)
INSERT INTO sale SELECT n, printf('customer %x', n * 7919 % 4001), n * 104729 % 1000 FROM counter;
CREATE INDEX by_customer ON sale (customer);
SELECT customer, sum(amount) FROM sale GROUP BY customer ORDER BY 2 DESC, 1 LIMIT 5;
SELECT count(*) FROM sale AS a JOIN sale AS b USING (customer) WHERE a.amount > 800 AND b.amount < a.amount;
SELECT count(*) FROM sale WHERE customer LIKE '%a_' AND amount % 3 = 0;
