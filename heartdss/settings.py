"""Django's settings come from the environment. docs/operators.md lists each variable."""

import os
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

import platformdirs
from csp.constants import NONE, SELF

from heartdss import environment as env

# A wheel holds templates and static files inside the package; a checkout holds them beside it.
PACKAGE_DIR = Path(__file__).resolve().parent
ASSETS_DIR = PACKAGE_DIR if (PACKAGE_DIR / "templates").is_dir() else PACKAGE_DIR.parent

DATA_DIR = Path(env.text("HEARTDSS_DATA_DIR", platformdirs.user_data_dir("heartdss"))).expanduser().absolute()
env.place_caches(PACKAGE_DIR.parent / "predictor/learning/kernel", otherwise=DATA_DIR / "cache")
FILE_UPLOAD_TEMP_DIR = DATA_DIR / "incoming"
SECRET_KEY_FILE = DATA_DIR / "secret_key"
GIVEN_SECRET_KEY = env.text("HEARTDSS_SECRET_KEY")
SECRET_KEY = GIVEN_SECRET_KEY or env.generated_secret(SECRET_KEY_FILE)

DEBUG = False
ROOT_URLCONF = "heartdss.urls"
LANGUAGE_CODE = "en-gb"
USE_I18N = False
TIME_ZONE = env.time_zone("HEARTDSS_TIME_ZONE")

INSTALLED_APPS = [
    "predictor",
    "predictor.ehr",
    "heartdss.runtime",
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
    "predictor.ehr.smart.framing.allowed_frames",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "heartdss.middleware.limit_body_and_caching",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
    "predictor.web.access.idle_sign_out",
    "predictor.web.refusals.RefusalPages",
]

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"discreet": {"()": "heartdss.logs.DiscreetFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "discreet"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        # A 4xx is the caller's to read, and its address is whatever they typed.
        "django": {"handlers": [], "level": "ERROR"},
        "psycopg.pool": {"level": "ERROR"},  # it would report each of its retries
    },
}

# The web server

WEB_PROCESSES = env.count("HEARTDSS_WEB_PROCESSES", min(os.cpu_count() or 1, 4))
WEB_THREADS = 8  # of each process for ordinary requests, and as many again for large uploads
STALL_SECONDS = env.number("HEARTDSS_STALL_SECONDS", 30)
PUBLIC_URL = env.site_address("HEARTDSS_URL")
NAMED_HOSTS = env.text("HEARTDSS_HOSTS").replace(",", " ").split()
if public_host := urlsplit(PUBLIC_URL).hostname:
    NAMED_HOSTS.append(public_host)
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
ALLOWED_HOSTS = [*NAMED_HOSTS, "localhost", "127.0.0.1", "[::1]"]

# HeartDSS does not speak TLS itself, so an https address means that a proxy stands in front.
PROXIES = env.count("HEARTDSS_PROXIES", 1) if PUBLIC_URL.startswith("https:") else 0
if PROXIES:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = urlsplit(PUBLIC_URL).netloc
    SECURE_REDIRECT_EXEMPT = [r"^healthz$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

# Calls to record systems and the sign-on provider

OUTBOUND_PROXY = env.address("HEARTDSS_OUTBOUND_PROXY", "http", "https")
NO_PROXY = env.text("HEARTDSS_NO_PROXY").lower().replace(",", " ").split()
CA_FILE = env.certificates_file("HEARTDSS_CA_FILE")

# Database

DATABASE_FILE = DATA_DIR / "heartdss.sqlite3"  # where there is no PostgreSQL
DATABASES = {"default": env.database(DATABASE_FILE, most_connections=2 * WEB_THREADS + 2)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# Jobs

REDIS_URL = env.redis_address("REDIS_URL")
env.count("HEARTDSS_THREADS", 1)  # the kernel reads it for itself, but a wrong one should stop the start
STALE_AFTER = timedelta(seconds=env.number("HEARTDSS_STALE_SECONDS", 30))
STEP_DEADLINE = timedelta(minutes=env.number("HEARTDSS_STEP_MINUTES", 240))
KEEP_UPLOADS = timedelta(hours=env.number("HEARTDSS_KEEP_UPLOADS_HOURS", 24))
KEEP_YEARS = env.number("HEARTDSS_KEEP_YEARS", 0) if env.text("HEARTDSS_KEEP_YEARS") else None

# Documents

EMERGENCY_NUMBER = env.text("HEARTDSS_EMERGENCY_NUMBER")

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
CSRF_FAILURE_VIEW = "heartdss.error_views.csrf_failure"
LOGIN_URL = "sign_in"
LOGIN_REDIRECT_URL = "home"
LOGOUT_REDIRECT_URL = "sign_in"
SESSION_COOKIE_AGE = int(env.number("HEARTDSS_IDLE_MINUTES", 15) * 60)
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"

# One name from one address is locked, so a stranger shuts out neither a ward nor that user elsewhere.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_HANDLER = "predictor.web.lockouts.Handler"
AXES_USERNAME_CALLABLE = "predictor.web.lockouts.lockout_name"
AXES_CLIENT_IP_CALLABLE = "heartdss.middleware.client_address"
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

REQUESTS_PER_MINUTE = env.count("HEARTDSS_REQUESTS_PER_MINUTE", 60_000)
DATA_UPLOAD_MAX_MEMORY_SIZE = 32 * 2**20  # a batch of 10,000 patients with a hundred findings each
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000  # the review form of a file with 1,000 columns
DATA_UPLOAD_MAX_NUMBER_FILES = 1
FILE_UPLOAD_HANDLERS = [
    "django.core.files.uploadhandler.MemoryFileUploadHandler",
    "heartdss.uploads.DiskUploadHandler",
]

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
    "DEFAULT_THROTTLE_CLASSES": [
        "predictor.api.access.PerUserRate",
        "predictor.api.query_parameters.KnownParameters",
    ],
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
