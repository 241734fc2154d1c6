"""The MySQL server at MYSQL_URL."""

import os
from typing import Any
from urllib.parse import unquote, urlsplit

import pymysql


def sql(statement: str, *values: str) -> Any:
    """Run one statement and return its rows. The driver quotes `values`; quote identifiers with `quoted`."""
    url = urlsplit(os.environ.get("MYSQL_URL", ""))
    if not url.hostname:
        raise RuntimeError("MYSQL_URL names no server; set it to mysql://user:password@host:port.")
    login = {"user": unquote(url.username or ""), "password": unquote(url.password or "")}
    with pymysql.connect(host=url.hostname, port=url.port or 3306, read_timeout=30, **login) as connection:
        cursor = connection.cursor()
        cursor.execute(statement, values or None)
        return cursor.fetchall()


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"
