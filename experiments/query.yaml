# Churn among mainland customers who have stayed half a year.
dataset:
  bundled: customers
  target: churned
  id: customer_id
  query: region != 'islands' and months >= 6
