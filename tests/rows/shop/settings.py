import os

from operator_app.project import base_settings

globals().update(base_settings(os.environ["RIG_DIRECTORY"], apps=["tests.rows.shop"]))
