import pytest

from synth.base.errors import InputError
from workers.settings import Broker, Settings


@pytest.mark.parametrize(
    ("url", "shown", "password"),
    [
        ("redis://queue", "redis://queue:6379/0", None),
        ("redis://:p%40ss%2F@queue:7000/3", "redis://queue:7000/3", "p@ss/"),
        ("rediss://user:secret@[::1]:7000/", "rediss://[::1]:7000/0", "secret"),
    ],
)
def test_a_broker_prints_without_its_password(url, shown, password):
    broker = Broker.parse(url)
    assert (str(broker), broker.password, Broker.parse(broker.url)) == (shown, password, broker)
    assert not password or password not in repr(broker) + repr(Settings(broker_url=url))


@pytest.mark.parametrize(
    "url",
    [
        "amqp://:secret@queue",
        "secret",
        "redis://:secret/1@queue",
        "redis://user:12#secret@queue",
        "redis://user:secret",
        "redis://queue?password=secret",
        "redis://:secret@[queue",
        "redis://:secret@a..b",
    ],
)
def test_a_malformed_url_is_refused_and_not_quoted(url):
    with pytest.raises(InputError, match="SYNTH_BROKER_URL") as refusal:
        Broker.parse(url)
    assert "secret" not in str(refusal.value)


def test_settings_pass_through_the_environment(monkeypatch):
    settings = Settings(lease_seconds=1.5, keep_seconds=60, result_bytes=1000)
    for name, value in settings.to_environment().items():
        monkeypatch.setenv(name, value)
    assert Settings.from_environment() == settings


@pytest.mark.parametrize("name", ["SYNTH_LEASE_SECONDS", "SYNTH_KEEP_SECONDS", "SYNTH_RESULT_BYTES"])
@pytest.mark.parametrize("value", ["0", "-1", "soon", "nan", "inf"])
def test_a_bad_setting_is_named(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=name):
        Settings.from_environment()
