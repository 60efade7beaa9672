development:
  adapter: sqlite3
  database: storage/development.sqlite3
