"""Settings, from the environment. docs/operators.md lists each one."""

from datetime import timedelta
from pathlib import Path
from typing import Any

import environ
import platformdirs
from csp.constants import NONE, SELF

env = environ.Env()

# A wheel holds templates and static files inside the package; a checkout holds them beside it.
PACKAGE_DIR = Path(__file__).resolve().parent
ASSETS_DIR = PACKAGE_DIR if (PACKAGE_DIR / "templates").is_dir() else PACKAGE_DIR.parent

DATA_DIR = Path(env.str("HEARTDSS_DATA_DIR", "") or platformdirs.user_data_dir("heartdss")).resolve()
SECRET_KEY_FILE = DATA_DIR / "secret_key"
SECRET_KEY = env.str("HEARTDSS_SECRET_KEY", "") or (
    SECRET_KEY_FILE.read_text() if SECRET_KEY_FILE.exists() else ""
)

DEBUG = False
ALLOWED_HOSTS = env.list("HEARTDSS_HOSTS", default=["localhost", "127.0.0.1", "[::1]"])
ROOT_URLCONF = "heartdss.urls"
LANGUAGE_CODE = "en-gb"
USE_I18N = False
TIME_ZONE = env.str("HEARTDSS_TIME_ZONE", "UTC")

INSTALLED_APPS = [
    "predictor",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "axes",
    "django_htmx",
    "rest_framework",
    "rest_framework_api_key",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
    "predictor.web.access.idle_sign_out",
    "predictor.web.refusals.RefusalPages",
]

# Database

DATABASES: dict[str, dict[str, Any]] = {
    "default": env.db_url_config(env.str("DATABASE_URL"))
    if env.str("DATABASE_URL", "")
    else {"ENGINE": "django.db.backends.sqlite3", "NAME": DATA_DIR / "heartdss.sqlite3"}
}
DATABASES["default"]["CONN_MAX_AGE"] = None
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    DATABASES["default"]["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 20,
        # secure_delete overwrites erased uploads and cases, which would otherwise stay in free pages.
        "init_command": "PRAGMA synchronous=FULL; PRAGMA secure_delete=ON",
    }
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# Jobs

REDIS_URL = env.str("REDIS_URL", "")
STALE_AFTER = timedelta(seconds=env.float("HEARTDSS_STALE_SECONDS", 30))
STEP_DEADLINE = timedelta(minutes=env.float("HEARTDSS_STEP_MINUTES", 240))
KEEP_UPLOADS = timedelta(hours=env.float("HEARTDSS_KEEP_UPLOADS_HOURS", 24))

# Access

AUTH_USER_MODEL = "predictor.User"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
_VALIDATION = "django.contrib.auth.password_validation"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"{_VALIDATION}.MinimumLengthValidator", "OPTIONS": {"min_length": 12}},
    {"NAME": f"{_VALIDATION}.UserAttributeSimilarityValidator"},
    {"NAME": f"{_VALIDATION}.CommonPasswordValidator"},
    {"NAME": f"{_VALIDATION}.NumericPasswordValidator"},
]
LOGIN_URL = "sign_in"
LOGIN_REDIRECT_URL = "home"
LOGOUT_REDIRECT_URL = "sign_in"
SESSION_COOKIE_AGE = int(env.float("HEARTDSS_IDLE_MINUTES", 15) * 60)
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"

# One name from one address is locked, so a stranger shuts out neither a ward nor that user elsewhere.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_USERNAME_CALLABLE = "predictor.web.accounts.lockout_name"
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_LOCKOUT_TEMPLATE = "accounts/locked.html"
AXES_DISABLE_ACCESS_LOG = True  # the audit trail has sign-ins
AXES_ENABLE_ADMIN = False
AXES_VERBOSE = False

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [NONE],
        "script-src": [SELF],
        "style-src": [SELF],
        "img-src": [SELF],
        "connect-src": [SELF],
        "form-action": [SELF],
        "base-uri": [NONE],
        "frame-ancestors": [NONE],
    }
}

REQUESTS_PER_MINUTE = env.int("HEARTDSS_REQUESTS_PER_MINUTE", 60_000)
DATA_UPLOAD_MAX_MEMORY_SIZE = 32 * 2**20  # a batch of 10,000 patients with a hundred findings each
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000  # the review form of a file with 1,000 columns
DATA_UPLOAD_MAX_NUMBER_FILES = 1

# Pages

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS_DIR / "templates"],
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
FORM_RENDERER = "django.forms.renderers.TemplatesSetting"
STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS_DIR / "static"]
WHITENOISE_USE_FINDERS = True  # serves from the packages themselves, so there is nothing to collect

# REST

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["predictor.api.access.BearerToken"],
    "DEFAULT_PERMISSION_CLASSES": ["predictor.api.access.IsAdmin"],
    "DEFAULT_THROTTLE_CLASSES": ["predictor.api.access.PerUserRate"],
    "DEFAULT_PARSER_CLASSES": ["predictor.api.formats.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["predictor.api.formats.JSONRenderer"],
    "DEFAULT_PAGINATION_CLASS": "predictor.api.formats.Pages",
    "DEFAULT_SCHEMA_CLASS": "predictor.api.schema.Schema",
    "DEFAULT_METADATA_CLASS": None,
    "EXCEPTION_HANDLER": "predictor.api.errors.respond",
    "URL_FORMAT_OVERRIDE": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "HeartDSS",
    "DESCRIPTION": "Diagnoses from stored KNN models, with the nearest past cases as evidence.",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "COMPONENT_SPLIT_REQUEST": True,
    "SERVE_INCLUDE_SCHEMA": False,
    "POSTPROCESSING_HOOKS": [],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
}
