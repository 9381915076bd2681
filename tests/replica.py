"""`faceveil serve` in a process of its own, on a free loopback port."""

import socket
import subprocess
import sys
import time

import httpx

import faceveil


class Replica:
    def __init__(self, token, *options):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url, self.token = f"http://127.0.0.1:{self.port}", token
        self.log = f"audit-{self.port}.log"
        arguments = ["serve", "--port", self.port, "--audit-log", self.log, *options]
        self.process = subprocess.Popen([sys.executable, "-m", "faceveil", *map(str, arguments)])
        self.client = faceveil.Client(self.url, token)
        self.anonymous = httpx.Client(base_url=self.url, timeout=60)
        self.bearer = {"Authorization": f"Bearer {token}"}

    def __enter__(self):
        for _ in range(1200):
            try:
                self.anonymous.get("/readyz").raise_for_status()
                return self
            except httpx.TransportError:
                if self.process.poll() is not None:
                    break
                time.sleep(0.05)
        self.__exit__()
        raise RuntimeError("the service did not start")

    def __exit__(self, *_):
        self.client.close()
        self.anonymous.close()
        self.process.kill()
        self.process.wait()

    def log_in(self, stego):
        return self.anonymous.post("/v1/logins", content=stego.to_bytes())
