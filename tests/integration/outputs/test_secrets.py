"""Where secrets come from, and that none gets out."""

import subprocess
import sys

import pytest

from kinwatch.errors import InputError
from support.buttons import button_home
from support.mosquitto import free_port
from support.outputs import an_alarm, message_of

KEY = 'secret = "whsec_' + "A" * 32 + '"'
SIA = '[[sia]]\nhost = "127.0.0.1"\nport = 1\naccount = "1234"\n'


@pytest.mark.parametrize("form", ["{}", "{}\n", "\ufeff{}\r\n", " {} \n\n"])
@pytest.mark.parametrize("source", ['file = "keys/phone"', 'credential = "phone"'])
def test_a_url_comes_from_a_file_or_credential_however_it_was_saved(host, web, monkeypatch, source, form):
    (host.folder / "keys").mkdir()
    (host.folder / "keys/phone").write_bytes(form.format(f"json://{web.address}/s3cret").encode())
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(host.folder / "keys"))
    host.build(f"[[notify]]\nurl = {{ {source} }}\n").send(message_of(an_alarm()))
    assert [call.path for call in web.calls] == ["/s3cret"]


@pytest.mark.parametrize(
    ("table", "key"),
    [
        ('[[notify]]\nurl = "s3cret"', "notify[0].url"),
        ('[[notify]]\nurl = ""', "notify[0].url"),
        ('[[notify]]\nurl = "nosuch://s3cret"', "notify[0].url"),
        ('[[notify]]\nurl = "tgram://s3cret/1"', "notify[0].url"),
        ('[[notify]]\nurl = "pover://s3cret"', "notify[0].url"),
        ('[[notify]]\nurl = "pover://s3cret@s3cret?interval=1"', "notify[0].url"),
        ('[[notify]]\nurl = "ntfy://s3cret:8080"', "notify[0].url"),
        ('[[notify]]\nurl = "ntfy://127.0.0.1/s3cret!"', "notify[0].url"),
        ('[[notify]]\nurl = "json://me:s3cret@127.0.0.1:99999/"', "notify[0].url"),
        ('[[notify]]\nurl = "ntfy://127.0.0.1/s3cret, ntfy://127.0.0.1/tom"', "notify[0].url"),
        ('[[notify]]\nurl = "json://127.0.0.1/s3cret?method=post json://127.0.0.1/tom"', "notify[0].url"),
        ('[[notify]]\nurl = { file = "json://s3cret" }', "notify[0].url"),
        ('[[notify]]\nurl = { file = "kinwatch.toml" }', "notify[0].url"),
        ('[[notify]]\nurl = { credential = "s3cret" }', "notify[0].url"),
        ('[[notify]]\nurl = { credential = "../s3cret" }', "notify[0].url"),
        ("[[notify]]\nurl = {}", "notify[0].url"),
        (f'[[webhook]]\nurl = "ftp://s3cret/"\n{KEY}', "webhook[0].url"),
        (f'[[webhook]]\nurl = "https://me:s3cret@127.0.0.1:x/"\n{KEY}', "webhook[0].url"),
        ('[[webhook]]\nurl = "https://127.0.0.1/"\nsecret = "s3cret"', "webhook[0].secret"),
        ('[heartbeat]\nurl = "127.0.0.1/s3cret"', "heartbeat.url"),
        (f'{SIA}key = "s3cret"', "sia[0].key"),
        (f'{SIA}key = "s3cret0123456789"\nkey_format = "hex"', "sia[0].key"),
    ],
)
def test_a_bad_secret_stops_the_start_with_its_key_and_is_not_shown(host, monkeypatch, table, key):
    monkeypatch.delenv("CREDENTIALS_DIRECTORY", raising=False)
    with pytest.raises(InputError) as refusal:
        host.build(table + "\n")
    assert key in str(refusal.value)
    assert "s3cret" not in str(refusal.value)
    assert "\n" not in str(refusal.value)


def test_the_real_daemon_refuses_a_bad_url_in_one_line(make_daemon):
    daemon = make_daemon(button_home() + '[[notify]]\nurl = "tgram://s3cret/1"\n').start(wait=False)
    assert daemon.process.wait(60) == 2
    assert "notify[0].url" in daemon.log.splitlines()[-1]
    assert "s3cret" not in daemon.log
    assert "Traceback" not in daemon.log


def test_not_even_the_most_talkative_log_shows_a_url(web):
    script = f"""
import contextlib, logging
logging.basicConfig(level=1)
from kinwatch.outputs import http, wording
from kinwatch.outputs.apprise.service import AppriseService
http.call("GET", "http://{web.address}/s3cret")
for address in ("{web.address}", "127.0.0.1:{free_port()}"):
    service = AppriseService("url", f"ntfy://me:s3cret@{{address}}/s3cret")
    with contextlib.suppress(http.DeliveryError):
        service.notify(wording.compose_test(0, None))
logging.debug("the log works")
"""
    log = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stderr
    assert len(web.calls) == 2
    assert "the log works" in log
    assert "s3cret" not in log
