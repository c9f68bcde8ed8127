from typing import Any

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.db import models
from django.utils import timezone
from django.utils.crypto import salted_hmac

from predictor.models.names import name_key
from predictor.models.team import Team

LONGEST_FULL_NAME = 100


class UserManager(BaseUserManager["User"]):
    def named(self, typed: str) -> "User | None":
        """Finds a user by name, in any case. An exact spelling wins, for a user who has no `name_key`."""
        if "\0" in typed:  # PostgreSQL refuses to look for it
            return None
        exact = User.normalize_username(typed.strip())
        found = self.filter(models.Q(username=exact) | models.Q(name_key=name_key(typed)))
        return max(found, key=lambda user: user.username == exact, default=None)

    def get_by_natural_key(self, username: str | None) -> "User":
        if user := self.named(username or ""):
            return user
        raise User.DoesNotExist


class User(AbstractBaseUser):
    class Role(models.TextChoices):
        CLINICIAN = "clinician"
        ADMIN = "admin"

    username = models.CharField(max_length=150, unique=True, validators=[UnicodeUsernameValidator()])
    # If an upgrade found two users such as "Émile" and "émile", the later one has no key.
    name_key = models.TextField(unique=True, null=True, blank=True, editable=False)
    full_name = models.CharField(max_length=LONGEST_FULL_NAME, blank=True)
    role = models.CharField(max_length=16, choices=Role)
    teams = models.ManyToManyField(Team, related_name="members", blank=True)
    is_active = models.BooleanField(default=True)
    session_epoch = models.PositiveIntegerField(default=0, editable=False)  # raising it ends every session
    # For a user who signs in through another system, which may disable them without telling HeartDSS.
    tokens_lapse_at = models.DateTimeField(null=True, blank=True, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    objects = UserManager()

    USERNAME_FIELD = "username"

    class Meta:
        ordering = ["username"]

    def save(self, *args: Any, **options: Any) -> None:
        if self._state.adding:
            self.name_key = name_key(self.username)
        super().save(*args, **options)

    @property
    def signature(self) -> str:
        """Returns the name that readers outside HeartDSS are given."""
        return self.full_name or self.username

    @property
    def is_admin(self) -> bool:
        return self.role == self.Role.ADMIN

    @property
    def is_system(self) -> bool:
        """Tells whether this user is a program, which cannot sign in and uses the API with a token."""
        return not self.has_usable_password() and not self.identities.exists()

    @property
    def tokens_have_lapsed(self) -> bool:
        return self.tokens_lapse_at is not None and self.tokens_lapse_at <= timezone.now()

    def get_session_auth_hash(self) -> str:
        """Hashes the password and the session epoch. Django ends a session when this value changes."""
        return salted_hmac("session", f"{self.session_epoch} {self.password}", algorithm="sha256").hexdigest()
