import os

from operator_app.project import base_settings

globals().update(base_settings(os.environ["BENCH_DIRECTORY"], apps=["benchmarks.shop"]))
