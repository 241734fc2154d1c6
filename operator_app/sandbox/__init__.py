"""Real servers on loopback, for development and tests. Needs no Docker, conda or root."""

from operator_app.sandbox.cluster import Sandbox
from operator_app.sandbox.errors import SandboxError
from operator_app.sandbox.mysql_server import MySqlServer
from operator_app.sandbox.ports import free_port
from operator_app.sandbox.postgres_server import PostgresServer
from operator_app.sandbox.process import Process
from operator_app.sandbox.programs import find
from operator_app.sandbox.redis_server import RedisServer

__all__ = [
    "MySqlServer",
    "PostgresServer",
    "Process",
    "RedisServer",
    "Sandbox",
    "SandboxError",
    "find",
    "free_port",
]
