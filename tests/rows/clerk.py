"""A plain Django process, which executes each line of its input and answers with the value of the last expression."""

import ast
import json
import sys
import traceback

import django

django.setup()

from django.db import connection  # noqa: E402

scope = {}
exec("from django.db import connection, transaction\nfrom operator_app.models import RowRecord", scope)
exec("from tests.rows.shop.models import *", scope)

for line in sys.stdin:
    code, values = json.loads(line)
    *statements, last = ast.parse(code).body
    scope |= values
    try:
        exec(ast.unparse(statements), scope)
        answer = {"value": (eval if isinstance(last, ast.Expr) else exec)(ast.unparse(last), scope)}
    except Exception:
        answer = {"error": traceback.format_exc()}
        connection.close()
    print(json.dumps(answer, default=str), flush=True)
