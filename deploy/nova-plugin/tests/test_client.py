import base64
import os
import socket
import ssl
import subprocess
import tempfile
import threading
from unittest import mock

from tests.base import Case, names
from tests.hook import HANG_UP, Hook

ANSWERED = ["small", "mid", "big"]


class ConnectionTest(Case):
    def test_secret_is_the_basic_password(self):
        self.schedule()
        self.load(secret="pä:ss")
        self.schedule()
        sent = [call.headers["Authorization"] for call in self.hook.calls]
        self.assertEqual(sent, [None, "Basic " + base64.b64encode("nova:pä:ss".encode()).decode()])

    def test_connection_is_kept(self):
        for _ in range(3):
            self.schedule()
        self.assertEqual(len({call.client_port for call in self.hook.calls}), 1)

    def test_server_closes_idle_connections(self):
        self.hook.close_after_answer = True
        for _ in range(3):
            self.assertEqual(names(self.schedule()), ANSWERED)

    def test_server_closes_the_connection_as_it_is_used(self):
        self.hook.answer = lambda call: HANG_UP if len(self.hook.calls) == 2 else ANSWERED
        for _ in range(2):
            self.assertEqual(names(self.schedule()), ANSWERED)
        self.assertEqual(self.hook.calls[1].raw, self.hook.calls[2].raw)

    def test_only_one_repeat(self):
        self.hook.answer = lambda call: HANG_UP
        self.assertIn("the connection broke", self.failure())
        self.assertEqual(len(self.hook.calls), 2)

    def test_timeout(self):
        release = threading.Event()
        self.addCleanup(release.set)
        self.hook.answer = lambda call: release.wait() and ANSWERED
        self.load(timeout=0.05)
        self.assertIn("no answer within 0.05 s", self.failure())

    def test_nothing_listens(self):
        with socket.socket() as bound:
            bound.bind(("127.0.0.1", 0))
            self.load(url=f"http://127.0.0.1:{bound.getsockname()[1]}/hook")
            self.assertIn("cannot connect", self.failure())

    def test_proxy_variables_are_ignored(self):
        proxy = Hook()
        self.addCleanup(proxy.stop)
        variables = {"http_proxy": proxy.url, "all_proxy": proxy.url, "no_proxy": "", "NO_PROXY": ""}
        with mock.patch.dict(os.environ, variables):
            self.load()
            self.schedule()
        self.assertEqual((len(self.hook.calls), len(proxy.calls)), (1, 0))

    def test_invalid_answers_are_named_but_not_quoted(self):
        self.load(secret="hunter2")
        for status, answer, cause in [
            (401, b"hunter2", "secret must equal"),
            (307, b'{"hosts": []}', "HTTP status 307"),
            (200, b"", "not JSON"),
            (200, b"\xffhunter2", "not JSON"),
            (200, b"[" * 100_000, "not JSON"),
            (200, b'["big"]', "is not {"),
            (200, b'{"hosts": null}', "is not {"),
            (200, b'{"hosts": "big"}', "is not {"),
            (200, b'{"hosts": [["big"]]}', "is not {"),
            (200, b'{"hosts": ["hunter2"]}', "not offered"),
            (200, b'{"hosts": ["big", "big"]}', "twice"),
            (200, b" " * (17 << 20), "larger than 16 MiB"),
        ]:
            with self.subTest(answer=answer[:30]):
                self.hook.answer = lambda call, reply=(status, answer): reply
                log = self.failure()
                self.assertIn(cause, log)
                self.assertNotIn("hunter2", log)
        self.hook.answer = lambda call: ANSWERED
        self.assertEqual(names(self.schedule()), ANSWERED)


class TLSTest(Case):
    def setUp(self):
        super().setUp()
        directory = tempfile.TemporaryDirectory()
        self.addCleanup(directory.cleanup)
        self.cert, self.key = directory.name + "/cert.pem", directory.name + "/key.pem"
        command = (
            "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256"
            " -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
        )
        subprocess.run(
            [*command.split(), "-out", self.cert, "-keyout", self.key], check=True, capture_output=True
        )
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self.cert, self.key)
        tls.load_verify_locations(self.cert)
        tls.verify_mode = ssl.CERT_REQUIRED
        self.hook = Hook(tls)
        self.addCleanup(self.hook.stop)

    def test_client_certificate(self):
        self.load(url=self.hook.url, ca_file=self.cert, cert_file=self.cert, key_file=self.key)
        self.assertEqual(names(self.schedule()), ANSWERED)

    def test_unknown_authority_gets_no_request(self):
        self.load(url=self.hook.url, cert_file=self.cert, key_file=self.key)
        self.assertIn("CERTIFICATE_VERIFY_FAILED", self.failure())
        self.assertEqual(self.hook.calls, [])

    def test_certificate_for_another_name_gets_no_request(self):
        url = self.hook.url.replace("127.0.0.1", "localhost")
        self.load(url=url, ca_file=self.cert, cert_file=self.cert, key_file=self.key)
        self.assertRegex(self.failure(), "doesn't match|mismatch")
        self.assertEqual(self.hook.calls, [])

    def test_unreadable_files_stop_the_start(self):
        with self.assertRaisesRegex(ValueError, "ca_file"):
            self.load(url=self.hook.url, ca_file=self.cert + ".missing")
        with self.assertRaisesRegex(ValueError, "cert_file or key_file"):
            self.load(ca_file=self.cert, cert_file=self.cert)
