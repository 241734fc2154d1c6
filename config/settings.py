"""Settings from the environment. The operator's own are read by `operator_app.conf`."""

import os
from pathlib import Path

import dj_database_url

from operator_app.conf import split_list
from operator_app.logs import logging_config

BASE_DIR = Path(__file__).resolve().parent.parent

SECRET_KEY = os.environ.get("SECRET_KEY", "").strip() or "development"
ALLOWED_HOSTS = list(split_list(os.environ.get("ALLOWED_HOSTS") or "localhost,127.0.0.1,[::1]"))
DATABASES = {
    "default": dj_database_url.parse(os.environ.get("DATABASE_URL", "").strip() or f"sqlite:///{BASE_DIR}/db.sqlite3")
}

INSTALLED_APPS = [
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "rest_framework",
    "rest_framework.authtoken",
    "operator_app",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
ROOT_URLCONF = "config.urls"
STATIC_URL = "static/"
TIME_ZONE = "UTC"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
LOGGING = logging_config(
    os.environ.get("OPERATOR_LOG_FORMAT", "text"), os.environ.get("LOG_LEVEL", "INFO").strip().upper()
)
