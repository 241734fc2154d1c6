apiVersion: database.example.com/v1
kind: Database
metadata:
  name: ledger
spec:
  storageGi: 10
  migration:
    image: postgres:17
    command: [psql, --username=postgres, --command=CREATE TABLE IF NOT EXISTS ledger (id bigint)]
