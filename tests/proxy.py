"""A real nginx with TLS on loopback, configured by the manual's own example."""

import re
import socket
import ssl
import subprocess
from contextlib import contextmanager
from types import SimpleNamespace

import httpx

from tests.harness import ROOT, eventually, free_port

# What the example asks of the service behind it.
SETTINGS = {"trusted_proxies": "127.0.0.1", "path_prefix": "/oddsmith"}
_EXAMPLE = re.search(r"```nginx\n(.*?)```", (ROOT / "docs" / "deployment.md").read_text(), re.DOTALL)[1]
_CERTIFY = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out certificate.pem"


@contextmanager
def nginx(service, folder, changes=None):
    """Gives `origin`, `url` (with the prefix) and `http`, a client. `changes` replaces parts of the example."""
    port = free_port()
    names = ["-subj", "/CN=localhost", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*_CERTIFY.split(), *names], cwd=folder, check=True, capture_output=True)
    here = {"listen 443": f"listen 127.0.0.1:{port}", ":8000": f":{service.settings['port']}", "/etc/nginx/tls": folder}
    site = _EXAMPLE
    for old, new in (here | (changes or {})).items():
        assert old in site
        site = site.replace(old, str(new))
    buffers = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ access_log off; {buffers}\n{site} }}"
    )
    origin, trust = f"https://127.0.0.1:{port}", ssl.create_default_context(cafile=folder / "certificate.pem")
    url = origin + SETTINGS["path_prefix"]
    with (
        subprocess.Popen(["/usr/sbin/nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process,
        httpx.Client(base_url=url, verify=trust, timeout=330, trust_env=False) as http,
    ):
        try:
            eventually(lambda: process.poll() is not None or _is_listening(port))
            yield SimpleNamespace(origin=origin, url=url, http=http)
        finally:
            process.terminate()


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
