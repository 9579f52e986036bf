import ssl
import subprocess
from contextlib import closing

from scanner.judges import transport
from scanner.judges.transport import Transport
from tests.support.judge_server import CLEAN, JudgeServer, Reply, always

BODY = {"messages": []}


def post(server, **options):
    with closing(Transport(f"{server.base_url()}/chat/completions", 30, **options)) as connection:
        return connection.post(BODY, {})


def test_goes_through_the_environments_proxy_unless_told_not_to(monkeypatch):
    with JudgeServer(always(CLEAN)) as server, JudgeServer(always(CLEAN)) as proxy:
        monkeypatch.setenv("http_proxy", f"127.0.0.1:{proxy.server_port}")
        monkeypatch.setenv("no_proxy", "")
        post(server, use_proxies=True)
        assert [request.path for request in proxy.requests] == [f"{server.base_url()}/chat/completions"]
        post(server, use_proxies=False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        post(server, use_proxies=True)
        assert (len(proxy.requests), len(server.requests)) == (1, 2)


def test_trusts_the_systems_certificates_and_no_others(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    make = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test -addext"
    subprocess.run([*make.split(), "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate], check=True)
    context, server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), JudgeServer(always(CLEAN))
    context.load_cert_chain(certificate, key)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    server.base_url = lambda: f"https://127.0.0.1:{server.server_port}"
    with server:
        assert "certificate" in post(server, use_proxies=False).detail
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))  # where OpenSSL looks for the system's store
        assert post(server, use_proxies=False).status == 200


def test_a_huge_response_is_not_read(monkeypatch):
    monkeypatch.setattr(transport, "MAX_RESPONSE_BYTES", 1000)
    with JudgeServer(always(Reply("x" * 2000))) as server:
        assert "larger than" in post(server, use_proxies=False).detail
