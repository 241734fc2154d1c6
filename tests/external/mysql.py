"""A test's own view of the MySQL server behind the `mysql_schema` example."""

from base64 import b64decode

import pymysql

from operator_app import Kind

MySQLSchema = Kind("mysql.sample.javaoperatorsdk/v1", "MySQLSchema")


def schema(name, encoding="utf8mb4", **metadata):
    metadata = {"name": name, **metadata}
    spec = {"encoding": encoding}
    return {"apiVersion": MySQLSchema.api_version, "kind": MySQLSchema.kind, "metadata": metadata, "spec": spec}


def login_in(secret):
    data = {key: b64decode(value).decode() for key, value in secret["data"].items()}
    return {"user": data["MYSQL_USERNAME"], "password": data["MYSQL_PASSWORD"], "database": data["MYSQL_DATABASE"]}


class Database:
    def __init__(self, server):
        self.server = server
        self.sql("SET GLOBAL log_output = 'TABLE', GLOBAL general_log = ON")

    def sql(self, statement, **login):
        login = login or {"user": "root", "password": self.server.password}
        with pymysql.connect(host="127.0.0.1", port=self.server.port, **login) as connection:
            cursor = connection.cursor()
            cursor.execute(statement)
            return cursor.fetchall()

    def schemas(self):
        return dict(self.sql("SELECT schema_name, default_character_set_name FROM information_schema.schemata"))

    def users(self):
        return {user for (user,) in self.sql("SELECT user FROM mysql.user")}

    def accepts(self, login):
        try:
            return self.sql("SELECT DATABASE()", **login) == ((login["database"],),)
        except pymysql.OperationalError:
            return False

    def creates(self, name):
        """What the server was asked to create under that name, whether or not it did, by its own log."""
        rows = self.sql("SELECT CONVERT(argument USING utf8mb4) FROM mysql.general_log WHERE command_type = 'Query'")
        return [text.split()[1] for (text,) in rows if text.startswith("CREATE ") and name in text]
