"""The network addresses that settings name. Each parser raises ValueError with the form that it wants."""

import ipaddress
from dataclasses import dataclass, field
from urllib.parse import quote, unquote, urlsplit


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    tls: bool
    user: str | None
    password: str | None = field(repr=False)

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'mqtts' if self.tls else 'mqtt'}://{host}:{self.port}"

    def with_login(self, user: str, password: str) -> str:
        """Its URL."""
        login = ":".join(quote(part, safe="") for part in ([user, password] if password else [user]))
        return str(self).replace("://", f"://{login}@" if login else "://")

    @property
    def masked(self) -> str:
        return self.with_login(self.user or "", "").replace("@", ":***@" if self.password else "@")


def parse_broker(text: str) -> Broker:
    """With no scheme, a broker off loopback is reached over TLS."""
    scheme, rest = text.strip().split("://", 1) if "://" in text else ("", text.strip())
    # People type passwords as they are, so split at the last @ before any URL rules apply.
    login, _, place = rest.rpartition("@")
    user, _, password = login.partition(":")
    form = "it should look like mqtts://USER:PASSWORD@HOST:PORT, or mqtt://HOST:PORT for no TLS"
    host, port = _host_and_port(place.rstrip("/"), form)
    if scheme.lower() not in ("", "mqtt", "mqtts") or port == 0:
        raise ValueError(form)
    tls = scheme.lower() == "mqtts" or (not scheme and not is_loopback(host))
    return Broker(host, port or (8883 if tls else 1883), tls, unquote(user) or None, unquote(password) or None)


def parse_listen(text: str) -> tuple[str, int]:
    form = "it should look like 127.0.0.1:8080"
    host, port = _host_and_port(text, form)
    if port is None:
        raise ValueError(form)
    return host, port


def parse_public_url(text: str) -> str:
    url = urlsplit(text)
    extra = url.username or url.query or url.fragment or not text.isprintable()
    if url.scheme not in ("http", "https") or not url.hostname or extra:
        raise ValueError("it should look like https://doorsight.example.org")
    return text


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _host_and_port(text: str, form: str) -> tuple[str, int | None]:
    try:
        url = urlsplit(f"//{text}")
        if url.hostname and url.netloc == text and " " not in text:
            url.hostname.encode("idna")
            return url.hostname, url.port
    except ValueError:
        pass
    raise ValueError(form)
