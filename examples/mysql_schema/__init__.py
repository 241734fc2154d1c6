"""A MySQL schema, a user and a Secret for each MySQLSchema. Set MYSQL_URL to the MySQL server's URL."""
