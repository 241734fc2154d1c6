#!/usr/bin/env python
from operator_app.project import manage

if __name__ == "__main__":
    manage("config.settings")
